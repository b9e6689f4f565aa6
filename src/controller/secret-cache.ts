import { Informer, withoutManagedFields } from '../kube/informer.js';
import { SECRETS } from '../kube/resources.js';
import type { Source } from '../kube/source.js';
import type { ChangeListener } from '../kube/store.js';
import type { Secret, SecretReference } from '../kube/types.js';
import { getOrCreate } from '../util/collections.js';
import { sleep } from '../util/waiting.js';
import { NotReadyError } from './ready-condition.js';

const SYNC_TIMEOUT_MS = 10_000;

/** Karmada's Secrets. The informer of a namespace starts when a Secret in it is first read. */
export class SecretCache {
  readonly #informers = new Map<string, Informer<Secret, Secret>>();
  readonly #listeners: ChangeListener<Secret>[] = [];

  constructor(
    private readonly source: Source,
    private readonly signal: AbortSignal,
  ) {}

  async get({ namespace, name }: SecretReference): Promise<Secret | undefined> {
    const secrets = getOrCreate(this.#informers, namespace, () => this.#startInformer(namespace));
    if (!secrets.synced) await Promise.race([secrets.whenSynced, sleep(SYNC_TIMEOUT_MS, this.signal)]);
    if (!secrets.synced)
      throw new NotReadyError('NoCredentials', `the Secrets in ${namespace} cannot be listed`);
    return secrets.get(name, namespace);
  }

  onChange(listener: ChangeListener<Secret>): void {
    this.#listeners.push(listener);
  }

  #startInformer(namespace: string): Informer<Secret, Secret> {
    const options = { transform: withoutManagedFields, namespace, signal: this.signal };
    const secrets = new Informer<Secret, Secret>(this.source, SECRETS, options);
    secrets.onChange((...change) => this.#listeners.forEach((listener) => listener(...change)));
    return secrets;
  }
}
