import * as tls from 'node:tls';
import { promisify } from 'node:util';
import { ServerCredentials, type Server as GrpcServer } from '@grpc/grpc-js';
import type { Certificates } from './certificates.js';
import { HANDSHAKE_TIMEOUT_MS, listen, type ListenAddress, type Listener } from './listeners.js';

/** Serves gRPC to callers with a certificate from our CA. TLS ends here, so it rotates as on the other ports. */
export async function listenGrpc(
  grpc: GrpcServer,
  certificates: Certificates,
  address: ListenAddress,
): Promise<Listener> {
  const injector = grpc.createConnectionInjector(ServerCredentials.createInsecure());
  const server = tls.createServer(
    {
      ...certificates.current,
      requestCert: true,
      rejectUnauthorized: true,
      ALPNProtocols: ['h2'],
      handshakeTimeout: HANDSHAKE_TIMEOUT_MS,
      noDelay: true,
    },
    (socket) => injector.injectConnection(socket),
  );
  server.on('tlsClientError', (_error, socket) => socket.destroy());
  certificates.on('change', () => server.setSecureContext(certificates.current));
  return {
    port: await listen(server, address),
    async drain() {
      server.close();
      await promisify(grpc.tryShutdown.bind(grpc))();
    },
  };
}
