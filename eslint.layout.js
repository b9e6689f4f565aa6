// ESLint rules for the layout of src/. Type-only imports count too: a reader has to follow them as well.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import ts from 'typescript';

const SOURCE = resolve(import.meta.dirname, 'src');
const BASE = ['util', 'kube', 'api', 'groups'];
const SERVERS = ['interpreter', 'estimator', 'gateway'];
const LIBRARIES = ['overrides', 'retention', 'fleet', 'capacity'];

/** What each folder may import, besides itself. */
const MAY_IMPORT = {
  util: [],
  kube: ['util'],
  api: ['util', 'kube'],
  groups: ['util', 'kube', 'api'],
  overrides: BASE,
  retention: BASE,
  fleet: BASE,
  capacity: BASE,
  snapshot: [...BASE, 'capacity'],
  interpreter: ['util', 'kube'],
  estimator: [...BASE, 'retention', 'fleet', 'capacity'],
  gateway: [...BASE, 'retention', 'fleet'],
  controller: [...BASE, ...LIBRARIES],
  server: [...BASE, ...LIBRARIES, ...SERVERS, 'snapshot', 'controller'],
  cli: [...BASE, ...LIBRARIES, ...SERVERS, 'snapshot', 'controller', 'server'],
};

function resolveImport(file, specifier) {
  const path = resolve(dirname(file), specifier.replace(/\.js$/, '.ts'));
  return specifier.startsWith('.') && existsSync(path) ? path : undefined;
}

const importsByFile = new Map();

function importsOf(file) {
  if (!importsByFile.has(file)) {
    const { importedFiles } = ts.preProcessFile(readFileSync(file, 'utf8'));
    importsByFile.set(
      file,
      importedFiles.flatMap(({ fileName }) => resolveImport(file, fileName) ?? []),
    );
  }
  return importsByFile.get(file);
}

/** The chain of imports from one file to a file that passes the test, if there is one. */
function chainFrom(file, isEnd, seen = new Set()) {
  if (isEnd(file)) return [file];
  if (seen.has(file)) return undefined;
  seen.add(file);
  for (const next of importsOf(file)) {
    const chain = chainFrom(next, isEnd, seen);
    if (chain) return [file, ...chain];
  }
  return undefined;
}

const nameOf = (file) => relative(SOURCE, file);
const topFolderOf = (file) => nameOf(file).split('/')[0];
const isSubfolder = (folder) => nameOf(folder).includes('/');

/** Whether a subfolder imports a sibling from which the imports lead back into it. */
function folderCycle(file, target) {
  const [own, other] = [dirname(file), dirname(target)];
  if (own === other || !isSubfolder(own) || dirname(own) !== dirname(other)) return undefined;
  return ts.sys
    .readDirectory(other, ['.ts'])
    .find((it) => importsOf(it).some((path) => dirname(path) === own));
}

function problemWith(file, target) {
  const [own, other] = [topFolderOf(file), topFolderOf(target)];
  const allowed = MAY_IMPORT[own] ?? [];
  if (own !== other && !allowed.includes(other))
    return `${own} may import ${allowed.join(', ') || 'nothing of ours'}.`;
  const cycle = chainFrom(target, (it) => it === file);
  if (cycle) return `Import cycle: ${[file, ...cycle].map(nameOf).join(' -> ')}.`;
  const back = folderCycle(file, target);
  return back && `Folder cycle: ${nameOf(back)} imports from ${nameOf(dirname(file))}.`;
}

const imports = {
  create(context) {
    const check = ({ source }) => {
      const target = typeof source?.value === 'string' && resolveImport(context.filename, source.value);
      const message = target && problemWith(context.filename, target);
      if (message) context.report({ node: source, message });
    };
    return { 'ImportDeclaration, ImportExpression, ExportNamedDeclaration, ExportAllDeclaration': check };
  },
};

export default {
  files: ['src/**/*.ts'],
  plugins: { layout: { rules: { imports } } },
  rules: { 'layout/imports': 'error' },
};
