import { Client } from '../../src/kube/client.js';
import { kubeconfigDocument } from '../../src/kube/kubeconfig-document.js';
import { stringifyJson } from '../../src/util/json.js';
import { program } from './programs.js';
import { output, type Sandbox } from './sandbox.js';

type Credentials = { token: string } | { cert: string; key: string };

const base64 = (text: string) => Buffer.from(text).toString('base64');

/** Any Kubernetes API as one user sees it: a client, a kubeconfig and real kubectl. */
export class Api {
  readonly client: Client;
  readonly kubeconfig: string;

  constructor(
    readonly sandbox: Sandbox,
    readonly name: string,
    readonly url: string,
    credentials: Credentials = sandbox.admin,
  ) {
    const route = { server: url, ca: sandbox.ca.cert };
    const endpoint =
      'token' in credentials
        ? { route, headers: { authorization: `Bearer ${credentials.token}` } }
        : { route, clientCertificate: credentials };
    this.client = new Client(() => endpoint);
    sandbox.onStop(() => this.client.close());
    const user =
      'token' in credentials
        ? credentials
        : { 'client-certificate-data': base64(credentials.cert), 'client-key-data': base64(credentials.key) };
    this.kubeconfig = sandbox.write(`${name}.conf`, JSON.stringify(kubeconfigDocument(name, route, user)));
  }

  /** Returns kubectl's output, or throws its error message. */
  kubectl(...args: string[]) {
    return this.kubectlWithInput('', ...args);
  }

  kubectlWithInput(input: string, ...args: string[]) {
    const global = ['--kubeconfig', this.kubeconfig, '--cache-dir', this.sandbox.path('kubectl-cache')];
    return output(program('kubectl'), [...global, ...args], { input });
  }

  /** `kubectl apply` of objects, or of YAML text. */
  apply(...manifests: (object | string)[]) {
    const documents = manifests.map((it) => (typeof it === 'string' ? it : stringifyJson(it)));
    return this.kubectlWithInput(`---\n${documents.join('\n---\n')}`, 'apply', '-f', '-');
  }

  /** `kubectl get … -o json`, parsed. */
  async get(...args: string[]) {
    return JSON.parse(await this.kubectl('get', ...args, '-o', 'json'));
  }

  /** A plain GET: far cheaper than kubectl, so better for polling. */
  read(path: string) {
    return this.client.json<ReturnType<typeof JSON.parse>>({ path });
  }

  /** Creates a ServiceAccount in kube-system and returns a token for it. */
  async tokenFor(account: string, clusterRole?: string) {
    const metadata = { name: account, namespace: 'kube-system' };
    const binding = clusterRole && {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRoleBinding',
      metadata: { name: account },
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: clusterRole },
      subjects: [{ kind: 'ServiceAccount', ...metadata }],
    };
    await this.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata }, ...(binding ? [binding] : []));
    return (await this.kubectl('create', 'token', account, '-n', 'kube-system', '--duration=6h')).trim();
  }
}
