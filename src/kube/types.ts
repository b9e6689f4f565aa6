import type * as k8s from '@kubernetes/client-node';

/** A client-node model as it travels in JSON: times are strings, and `_default` is `default`. */
export type Wire<T> = T extends Date
  ? string
  : T extends (infer Item)[]
    ? Wire<Item>[]
    : T extends object
      ? { [K in keyof T as K extends `_${infer Name}` ? Name : K]: Wire<T[K]> }
      : T;

export type Labels = Record<string, string>;
export type ObjectMeta = Wire<k8s.V1ObjectMeta> & { name: string };

export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: ObjectMeta;
}

/** A top-level client-node model as an API server returns it, so with a name. */
export type Stored<T> = Omit<Wire<T>, 'metadata'> & KubeObject;

export interface List<T> {
  apiVersion: string;
  kind: string;
  metadata: { resourceVersion?: string; continue?: string };
  items: T[];
}

export type Namespace = Stored<k8s.V1Namespace>;
export type Node = Stored<k8s.V1Node>;
export type Pod = Stored<k8s.V1Pod>;
export type VolumeClaim = Stored<k8s.V1PersistentVolumeClaim>;
export type Secret = Stored<k8s.V1Secret>;
export type Service = Stored<k8s.V1Service>;

export type Condition = Wire<k8s.V1Condition>;
export type Container = Wire<k8s.V1Container>;
export type LabelSelector = Wire<k8s.V1LabelSelector>;
export type PodSpec = Wire<k8s.V1PodSpec>;
export type PodTemplate = Wire<k8s.V1PodTemplateSpec>;
export type Status = Wire<k8s.V1Status>;
export type Taint = Wire<k8s.V1Taint>;
export type Toleration = Wire<k8s.V1Toleration>;

/** Karmada's member cluster, as far as this service reads or writes it. */
export interface Cluster extends KubeObject {
  spec: {
    id?: string;
    syncMode: 'Push' | 'Pull';
    apiEndpoint?: string;
    secretRef?: SecretReference;
    impersonatorSecretRef?: SecretReference;
    insecureSkipTLSVerification?: boolean;
    proxyURL?: string;
    proxyHeader?: Record<string, string>;
    provider?: string;
    region?: string;
    zones?: string[];
    taints?: Taint[];
    resourceModels?: unknown[];
  };
  status?: { conditions?: Condition[]; kubernetesVersion?: string };
}

export interface SecretReference {
  namespace: string;
  name: string;
}
