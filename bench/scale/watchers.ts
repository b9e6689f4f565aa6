// A process that holds each group's watches of nodes and pods as Karmada does: cut and resumed every
// 32 s, and listed again about a second after a 410. It prints a line once all are open, and for each failure.
import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { Client } from '../../src/kube/client.js';
import { sleep } from '../../src/util/waiting.js';
import { drive, seeded } from '../measure.js';
import { groupName } from './fleet-objects.js';

const text = { type: 'string' } as const;
const { values } = parseArgs({ options: { gateway: text, groups: text, ca: text } });
const endpoint = {
  route: { server: values.gateway, ca: readFileSync(values.ca, 'utf8') },
  headers: { authorization: 'Bearer any' },
};
const gateway = new Client(() => endpoint);
const random = seeded(7);
const VERSION = '"resourceVersion":"';

const versionAt = (chunk: Buffer, at: number) =>
  parseInt(chunk.toString('latin1', at + VERSION.length, at + 40));

async function list(path: string) {
  let version: number;
  for await (const chunk of await gateway.open({ path, query: { resourceVersion: 0 } }))
    version ??= versionAt(chunk, chunk.indexOf(VERSION));
  return version;
}

async function follow(path: string, resourceVersion: number | undefined) {
  // So that the cuts are spread over time.
  for (let timeoutSeconds = 1 + Math.floor(random() * 32); ; timeoutSeconds = 32) {
    try {
      resourceVersion ??= await sleep(800 + random() * 800).then(() => list(path));
      const query = { watch: true, allowWatchBookmarks: true, timeoutSeconds, resourceVersion };
      for await (const chunk of await gateway.open({ path, query, idleTimeoutMs: 60_000 })) {
        const at = chunk.lastIndexOf(VERSION);
        if (at >= 0) resourceVersion = Math.max(resourceVersion, versionAt(chunk, at) || 0);
        if (chunk.includes('"code":410')) resourceVersion = undefined;
      }
    } catch (error) {
      console.log(`failed: ${(error as Error).message}`);
      await sleep(1000);
    }
  }
}

await drive(Number(values.groups) * 2, 4, async (i) => {
  const path = `/groups/${groupName(i >> 1)}/api/v1/${i % 2 ? 'pods' : 'nodes'}`;
  void follow(path, await list(path));
});
console.log('watching');
