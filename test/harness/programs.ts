// Finds the real Kubernetes and Karmada programs that tests run.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';

export const API_SERVER_PROGRAMS = ['etcd', 'kube-apiserver', 'kubectl'];
export const ALL_PROGRAMS = [...API_SERVER_PROGRAMS, 'kube-controller-manager', 'kube-scheduler', 'helm'];

const PACKAGES = ['kubernetes-server=1.34', 'kubernetes-client=1.34', 'etcd', 'kubernetes-helm'];
export const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'edgegroups');
const PREFIX = join(CACHE, 'kubernetes-1.34');

function find(name: string) {
  const dirs = [
    process.env.KUBEBUILDER_ASSETS,
    ...(process.env.PATH ?? '').split(delimiter),
    join(PREFIX, 'bin'),
  ];
  return dirs.flatMap((dir) => (dir ? [join(dir, name)] : [])).find((path) => existsSync(path));
}

export const missing = (names: string[]) => names.filter((name) => !find(name));

export function program(name: string) {
  const path = find(name);
  if (!path) throw new Error(`${name} is neither on PATH nor in KUBEBUILDER_ASSETS`);
  return path;
}

export function installMissing() {
  if (missing(ALL_PROGRAMS).length === 0 || !find('micromamba')) return;
  console.error(`Installing ${missing(ALL_PROGRAMS).join(', ')} from conda-forge into ${PREFIX}`);
  mkdirSync(CACHE, { recursive: true });
  const channel = ['--override-channels', '--channel', 'conda-forge'];
  spawnSync('micromamba', ['create', '--yes', '--quiet', '--prefix', PREFIX, ...channel, ...PACKAGES], {
    stdio: 'inherit',
  });
}

export function karmadaProgram(name: string) {
  const dir = process.env.KARMADA_BIN;
  if (!dir) throw new Error(`Set KARMADA_BIN to a folder with Karmada's programs, ${name} among them.`);
  if (!existsSync(join(dir, name))) throw new Error(`KARMADA_BIN (${dir}) has no ${name}.`);
  return join(dir, name);
}

export function karmadaSource(path: string) {
  const dir = process.env.KARMADA_SRC;
  if (!dir) throw new Error('Set KARMADA_SRC to a Karmada source tree of the same version as KARMADA_BIN.');
  if (!existsSync(join(dir, path))) throw new Error(`KARMADA_SRC (${dir}) has no ${path}.`);
  return join(dir, path);
}
