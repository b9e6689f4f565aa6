import type { RequestOptions } from 'node:https';
import type { KubeConfig } from '@kubernetes/client-node';
import { messageOf } from '../util/errors.js';
import type { Endpoint, EndpointProvider } from './endpoint.js';

export interface KubeconfigChoice {
  /** By default: $KUBECONFIG, then ~/.kube/config, then the pod's service account. */
  kubeconfig?: string | undefined;
  context?: string | undefined;
}

const REREAD_MS = 10_000;

async function load({ kubeconfig, context }: KubeconfigChoice): Promise<KubeConfig> {
  // The import takes over half a second, which commands that read only files should not pay.
  const { KubeConfig } = await import('@kubernetes/client-node/dist/config.js');
  const config = new KubeConfig();
  try {
    if (kubeconfig === undefined) config.loadFromDefault();
    else config.loadFromFile(kubeconfig);
  } catch (cause) {
    const [firstLine] = messageOf(cause).split('\n');
    throw new Error(`${kubeconfig ?? 'kubeconfig'}: ${firstLine ?? ''}`, { cause });
  }
  if (context !== undefined) config.setCurrentContext(context);
  return config;
}

async function readEndpoint(choice: KubeconfigChoice): Promise<Endpoint> {
  const config = await load(choice);
  const cluster = config.getCurrentCluster();
  if (!cluster)
    throw new Error(`${choice.kubeconfig ?? 'kubeconfig'}: no context "${config.currentContext}"`);
  // client-node's stand-in when it finds no configuration at all.
  if (cluster.server === 'http://localhost:8080')
    throw new Error('no kubeconfig: pass --kubeconfig or set KUBECONFIG');
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options);
  const { ca, cert, key } = options as Partial<Record<'ca' | 'cert' | 'key', string | Buffer>>;
  return {
    route: {
      server: cluster.server,
      ca: ca?.toString(),
      serverName: cluster.tlsServerName,
      insecure: cluster.skipTLSVerify,
      proxy: cluster.proxyUrl ? { url: cluster.proxyUrl } : undefined,
    },
    headers: options.headers as Record<string, string> | undefined,
    clientCertificate: cert && key ? { cert: cert.toString(), key: key.toString() } : undefined,
  };
}

/** Reads a kubeconfig now, and again every few seconds of use, so that rotated credentials take effect. */
export async function kubeconfigEndpoint(choice: KubeconfigChoice): Promise<EndpointProvider> {
  let endpoint = await readEndpoint(choice);
  let readAt = performance.now();
  return async () => {
    if (performance.now() - readAt > REREAD_MS) {
      readAt = performance.now();
      // If the file is half written, keep the credentials that still work.
      endpoint = await readEndpoint(choice).catch(() => endpoint);
    }
    return endpoint;
  };
}
