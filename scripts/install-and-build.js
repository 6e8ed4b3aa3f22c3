// Lets `npm start`, `npm test` and `npm install --global .` work on a fresh clone.
import './install.js';

// A static import would look for esbuild before it is installed.
await import('./build.js');
