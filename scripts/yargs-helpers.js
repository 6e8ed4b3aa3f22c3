// The real yargs/helpers also loads yargs' layout and translation code, which takes longer than starting Node.
export {default as Parser} from 'yargs-parser';
