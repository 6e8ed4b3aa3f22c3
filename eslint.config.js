import js from '@eslint/js';
import {defineConfig} from 'eslint/config';
import typescript from 'typescript-eslint';

const services = ['transport', 'console', 'store', 'diagnosis', 'reset', 'plan', 'devices', 'protocol', 'os'];

/** What each folder of src/ may import, besides `input` and the types of `protocol`. */
const mayImport = {
  cli: ['job', 'batch', 'staging', ...services],
  job: ['staging', ...services],
  batch: ['staging', ...services],
  staging: ['transport', 'console', 'plan', 'protocol', 'os'],
  transport: ['protocol', 'plan', 'os'],
  console: ['plan', 'os'],
  store: ['plan', 'diagnosis', 'os'],
  agent: ['reset', 'plan', 'devices', 'protocol', 'os'],
  reset: ['plan', 'os'],
  diagnosis: ['plan'],
  plan: ['devices'],
  devices: [],
  protocol: [],
  os: ['protocol'],
  input: [],
};

const directions = Object.entries(mayImport).map(([folder, allowed]) => ({
  files: [`src/${folder}/**/*.ts`],
  rules: {
    '@typescript-eslint/no-restricted-imports': [
      'error',
      {
        patterns: Object.keys(mayImport)
          .filter(other => ![folder, 'input', ...allowed].includes(other))
          .map(other => ({
            group: [`../${other}/*`],
            allowTypeImports: other === 'protocol',
            message: `${folder} may not import ${other}: see docs/architecture.md.`,
          })),
      },
    ],
  },
}));

export default defineConfig(
  {ignores: ['dist']},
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
