// The bundler turns these files into strings.
declare module '*.py' {
  const source: string;
  export default source;
}

declare module '*.sh' {
  const source: string;
  export default source;
}
