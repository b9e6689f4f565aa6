import 'reflect-metadata';
import { KeyObject, webcrypto } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { isIP } from 'node:net';
import { join } from 'node:path';
import * as x509 from '@peculiar/x509';
import type { ClientCertificate } from '../kube/endpoint.js';

export interface Authority {
  cert: string;
  issue(subject: string, options?: { names?: string[]; days?: number }): Promise<ClientCertificate>;
}

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const DAY_MS = 86_400_000;

function validFor(days: number): { notBefore: Date; notAfter: Date } {
  return { notBefore: new Date(Date.now() - DAY_MS), notAfter: new Date(Date.now() + days * DAY_MS) };
}

function generateKeys(): Promise<webcrypto.CryptoKeyPair> {
  return webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
}

/** A throwaway certificate authority, whose key never leaves this process. */
export async function createAuthority(name: string): Promise<Authority> {
  const keys = await generateKeys();
  const root = await x509.X509CertificateGenerator.createSelfSigned({
    name: `CN=${name}`,
    keys,
    signingAlgorithm: ALGORITHM,
    ...validFor(365),
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
    ],
  });
  return {
    cert: `${root.toString('pem')}\n`,
    async issue(subject, { names = ['localhost', '127.0.0.1'], days = 365 } = {}) {
      const { publicKey, privateKey } = await generateKeys();
      const altNames = names.map((value) => ({
        type: isIP(value) ? ('ip' as const) : ('dns' as const),
        value,
      }));
      const leaf = await x509.X509CertificateGenerator.create({
        subject,
        issuer: root.subject,
        publicKey,
        signingKey: keys.privateKey,
        signingAlgorithm: ALGORITHM,
        ...validFor(days),
        extensions: [new x509.SubjectAlternativeNameExtension(altNames)],
      });
      const key = KeyObject.from(privateKey).export({ type: 'sec1', format: 'pem' }).toString();
      return { cert: `${leaf.toString('pem')}\n`, key };
    },
  };
}

/** Lays out a folder as --cert-dir expects it. */
export async function writeCertDir(
  dir: string,
  ca: string,
  { cert, key }: ClientCertificate,
): Promise<string> {
  await mkdir(dir, { recursive: true });
  await writeFile(join(dir, 'ca.crt'), ca);
  await writeFile(join(dir, 'tls.crt'), cert);
  await writeFile(join(dir, 'tls.key'), key, { mode: 0o600 });
  return dir;
}
