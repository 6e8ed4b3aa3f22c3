import js from '@eslint/js';
import {defineConfig} from 'eslint/config';
import typescript from 'typescript-eslint';

const lowest = ['text', 'system', 'protocol'];
const basics = [...lowest, 'plan', 'devices', 'diagnosis'];
const services = [...basics, 'transport', 'hosts', 'records', 'events'];
const operations = [...services, 'run', 'shipping', 'job', 'batch', 'check', 'copy', 'exec', 'reset'];

/** What each folder of src/ may import. scripts/check-imports.js looks for circles between files. */
const mayImport = {
  cli: [...operations, 'options', 'library', 'console'],
  library: [...operations, 'options'],
  console: [...basics, 'events'],
  options: [...operations, 'schedulers'],
  check: [...services, 'run', 'job'],
  reset: [...services, 'run', 'job'],
  job: [...services, 'run', 'shipping', 'watch'],
  batch: [...services, 'run', 'shipping', 'watch'],
  copy: [...services, 'run', 'shipping'],
  exec: [...services, 'run'],
  shipping: [...services, 'run'],
  watch: [...services, 'run'],
  run: services,
  hosts: [...basics, 'transport'],
  events: [...basics, 'records'],
  records: [...basics, 'events'],
  schedulers: [...basics, 'transport'],
  transport: basics,
  // The build refuses any package in the agent but valibot.
  agent: [...basics, 'reset'],
  diagnosis: [...lowest, 'plan'],
  plan: [...lowest, 'devices'],
  devices: lowest,
  protocol: ['text', 'system'],
  system: ['text', 'protocol'],
  boot: ['system'],
  text: [],
};

const directions = Object.entries(mayImport).map(([folder, allowed]) => {
  const forbidden = Object.keys(mayImport).filter(other => other !== folder && !allowed.includes(other));
  const pattern = `^(\\.\\.\\x2F)+(${forbidden.join('|')})\\x2F`;
  const imports =
    ':matches(ImportDeclaration, ImportExpression, ExportNamedDeclaration, ExportAllDeclaration)';
  const message = `${folder} may import only ${allowed.join(', ') || 'itself'}: see docs/architecture.md.`;
  return {
    files: [`src/${folder}/**/*.ts`],
    // Unlike no-restricted-imports, this also sees `import()`.
    rules: {'no-restricted-syntax': ['error', {selector: `${imports}[source.value=/${pattern}/]`, message}]},
  };
});

export default defineConfig(
  {ignores: ['dist', 'dist.*']},
  js.configs.recommended,
  {files: ['**/*.js'], languageOptions: {globals: {process: 'readonly', console: 'readonly'}}},
  {files: ['{test,bench}/**/*.ts', '*.ts'], extends: [typescript.configs.recommended]},
  {
    files: ['src/**/*.ts'],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: {parserOptions: {projectService: true}},
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', {allowExpressions: true}],
      '@typescript-eslint/no-confusing-void-expression': [
        'error',
        {ignoreArrowShorthand: true, ignoreVoidReturningFunctions: true},
      ],
      '@typescript-eslint/restrict-template-expressions': ['error', {allowNumber: true}],
      '@typescript-eslint/switch-exhaustiveness-check': ['error', {considerDefaultExhaustiveForUnions: true}],
    },
  },
  directions,
);
