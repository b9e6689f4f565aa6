// Memory for one group's empty list of Secrets, while a namespace of the host's own holds 250 Secrets of 700 kB.
import { table } from '../src/cli/output.js';
import { SECRETS } from '../src/kube/resources.js';
import { addGroup } from '../test/gateway/fixture.js';
import { eventually } from '../test/harness/eventually.js';
import { Lab } from '../test/harness/lab.js';
import { drive, millisecondsFor, rssMiB } from './measure.js';

export default async function lists() {
  const lab = await Lab.bare();
  try {
    const group = await addGroup(lab, 'beijing');
    const stringData = { blob: 'x'.repeat(700_000) };
    await drive(250, 2, (i) =>
      lab.host.client.create(SECRETS, { metadata: { namespace: 'default', name: `large-${i}` }, stringData }),
    );
    const { pid } = lab.service.daemon;
    const before = rssMiB(pid);
    const ms = await millisecondsFor(() => eventually('the list', () => group.read('/api/v1/secrets')));
    const figures = [before, rssMiB(pid, 'VmHWM'), rssMiB(pid), ms].map(Math.round);
    console.log(table([['BEFORE MiB', 'PEAK MiB', 'AFTER MiB', 'LIST ms'], figures]));
  } finally {
    await lab.stop();
  }
}
