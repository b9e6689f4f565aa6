// The ways to get the program without a checkout. These install from the npm registry, so they are
// apart from `npm test`. The git URL gives the last commit, not the working tree.
import { cpSync, existsSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { eventually } from '../harness/eventually.js';
import { Lab } from '../harness/lab.js';
import { testWith } from '../harness/real-test.js';
import { output } from '../harness/sandbox.js';

const test = testWith();
const HOOKS = 'resourceinterpreterwebhookconfigurations';
let lab: Lab;

test.before(async () => {
  lab = await Lab.bare({ service: false });
});
test.after.always(() => lab?.stop());

function folder(name: string) {
  mkdirSync(lab.sandbox.path(name), { recursive: true });
  return lab.sandbox.path(name);
}

async function demoAndServeWork(t, bin: string) {
  const cwd = folder('elsewhere');
  t.is(
    (await output(bin, ['--version'], { cwd })).trim(),
    JSON.parse(readFileSync('package.json', 'utf8')).version,
  );
  t.regex(await output(bin, ['demo'], { cwd }), /Available +True/);
  const service = await lab.startService({ command: [bin] });
  await eventually('the hooks', () => lab.karmada.get(HOOKS, 'edgegroups'));
  t.is(await service.daemon.stop('SIGTERM'), 0);
  await lab.karmada.kubectl('delete', HOOKS, 'edgegroups');
}

async function installed(name: string, source: string) {
  const cwd = folder(name);
  await output('npm', ['init', '--yes'], { cwd });
  await output('npm', ['install', source], { cwd });
  return join(cwd, 'node_modules/.bin/edgegroups');
}

test('installed from npm pack', async (t) => {
  const packed = (await output('npm', ['pack', '--silent', '--pack-destination', folder('packed')])).trim();
  await demoAndServeWork(t, await installed('from-pack', join(folder('packed'), packed)));
});

test('installed from a git URL', async (t) => {
  await demoAndServeWork(t, await installed('from-git', `git+${pathToFileURL(process.cwd())}`));
});

test('the Dockerfile’s steps, done on this machine', async (t) => {
  let root: string;
  let cwd: string;
  for (const line of readFileSync('Dockerfile', 'utf8').split('\n')) {
    const [instruction, ...words] = line.split(' ');
    if (instruction === 'FROM') root = folder(`stage-${words[2] ?? 'last'}`);
    if (instruction === 'WORKDIR') mkdirSync((cwd = join(root, words[0])));
    if (instruction === 'RUN') await output('sh', ['-c', words.join(' ')], { cwd });
    if (instruction !== 'COPY') continue;
    const context = words[0].startsWith('--from=') ? folder(`stage-${words.shift().slice(7)}`) : '.';
    const target = words.pop();
    for (const source of words) {
      cpSync(join(context, source), join(cwd, target.endsWith('/') ? source : target), {
        recursive: true,
        verbatimSymlinks: true,
      });
    }
  }
  const bin = join(cwd, 'bin/edgegroups');
  t.regex(readFileSync('Dockerfile', 'utf8'), new RegExp(`PATH=${dirname(bin).slice(root.length)}:`));
  t.false(existsSync(join(cwd, 'node_modules/typescript')));
  await demoAndServeWork(t, bin);
});
