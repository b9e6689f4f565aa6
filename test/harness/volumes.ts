// No provisioner runs in the tests. This does its part.
import { pino } from 'pino';
import { hasCode } from '../../src/kube/errors.js';
import { Informer } from '../../src/kube/informer.js';
import { LiveSource } from '../../src/kube/live-source.js';
import { resource, VOLUME_CLAIMS } from '../../src/kube/resources.js';
import { retryWithBackoff } from '../../src/util/waiting.js';
import type { Api } from './api.js';

const VOLUMES = resource('v1', 'PersistentVolume', 'persistentvolumes');

/** Makes a volume for each new claim. */
export function playProvisioner(api: Api) {
  const stop = new AbortController();
  api.sandbox.onStop(() => stop.abort());
  const claims = new Informer(new LiveSource(api.client, pino({ level: 'silent' })).start(), VOLUME_CLAIMS, {
    transform: ({ metadata: { namespace, name, uid }, spec: { accessModes, resources } }) => ({
      metadata: { name: `pvc-${uid}` },
      spec: {
        accessModes,
        capacity: resources.requests,
        hostPath: { path: `/data/${uid}` },
        claimRef: { namespace, name, uid },
      },
    }),
    signal: stop.signal,
  });
  const unlessThere = (error: unknown) => (hasCode(error, 409) ? undefined : Promise.reject(error));
  claims.onChange(
    (_previous, volume) =>
      volume &&
      retryWithBackoff(
        () => api.client.create(VOLUMES, volume).catch(unlessThere),
        () => {},
        stop.signal,
      ),
  );
}

/** By `namespace/name`, the UID of each claim that is not being deleted. */
export async function claimUids(api: Api) {
  const claims = (await api.client.list(VOLUME_CLAIMS)).map(({ metadata }) => metadata);
  return Object.fromEntries(
    claims.filter((it) => !it.deletionTimestamp).map((it) => [`${it.namespace}/${it.name}`, it.uid]),
  );
}

export async function keptClaims(api: Api) {
  const claims = await api.client.list(VOLUME_CLAIMS, { labelSelector: 'edgegroups.dev/kept' });
  return claims.map(({ metadata }) => `${metadata.namespace}/${metadata.name}`);
}
