// Every label, annotation, taint, finalizer and fixed name that is stored in Karmada or on a host.
// Later releases must read them all, so none can change. docs/reference/stored-formats.md describes their values.

/** On a group's Cluster and on everything that a group owns: the group's name. */
export const GROUP_LABEL = 'edgegroups.dev/group';
/** On everything that is made for a group in Karmada: the name of its host. */
export const HOST_LABEL = 'edgegroups.dev/host';
/** On a generated group and its Cluster: the name of the set. */
export const SET_LABEL = 'edgegroups.dev/set';
/** On a generated group, as JSON: its label value, and the keys of everything that came from the template. */
export const FROM_SET_ANNOTATION = 'edgegroups.dev/from-set';
/** On a Cluster: the keys of the labels that came from the group. Other labels are left alone. */
export const COPIED_LABELS_ANNOTATION = 'edgegroups.dev/copied-labels';
/** On a Cluster whose group has too few Ready nodes. */
export const NODES_NOT_READY_TAINT = 'edgegroups.dev/nodes-not-ready';
/** On an object that the controller manages: a hash of what it last wrote, which shows when a field has to go. */
export const WRITTEN_ANNOTATION = 'edgegroups.dev/written';
/** On a ClusterOverridePolicy: the override that it comes from, and that override's priority. */
export const OVERRIDE_ANNOTATION = 'edgegroups.dev/override';
export const PRIORITY_ANNOTATION = 'edgegroups.dev/priority';
/** On a Lease: a Receipt, as JSON. */
export const RECEIPT_ANNOTATION = 'edgegroups.dev/receipt';
/** On a template: when it was last retried. With ".karmada.io" in the key, it does not activate a Lazy policy. */
export const RETRIED_ANNOTATION = 'edgegroups.dev/retried.karmada.io';
/** The Lease that records when the scheduler last called the estimator. */
export const ESTIMATOR_CALLED_LEASE = 'edgegroups-estimator-called';

/** On a NodeGroup: keeps it served until its Cluster is gone. */
export const GROUP_FINALIZER = 'edgegroups.dev/group';
/** On a NodeGroupSet: keeps it until its groups are gone. */
export const SET_FINALIZER = 'edgegroups.dev/set';
/** On a host's Cluster: keeps it joined while any of its groups or sets has a finalizer. */
export const HOST_FINALIZER = 'edgegroups.dev/host';

/** With a group's name, the label of that group's nodes. */
export const NODE_LABEL_PREFIX = 'group.edgegroups.dev/';
/** On a group's namespace on the host: the name that it has inside the group. */
export const NAMESPACE_ANNOTATION = 'edgegroups.dev/namespace';
/** On an object with pod specs: for each pod spec's JSON Pointer, the tolerations that were appended to it. */
export const TOLERATIONS_ANNOTATION = 'edgegroups.dev/tolerations';
/** On a Service: the node ports that were asked for and were already in use. */
export const NODE_PORTS_ANNOTATION = 'edgegroups.dev/node-ports';
/** On a shared object: `Claims` as gzipped JSON in base64. Uncompressed, 1,000 would exceed the 256 KiB for annotations. */
export const CLAIMS_ANNOTATION = 'edgegroups.dev/claims';
/** With a group's name, the label of a shared object that the group claims. */
export const CLAIM_LABEL_PREFIX = 'claim.edgegroups.dev/';
/** On a kept volume claim: a label with the value "true", and an annotation with a KeptRecord as JSON. */
export const KEPT_KEY = 'edgegroups.dev/kept';
/** On a CronJob that was suspended because its group is deleted and has no Ready node. */
export const SUSPENDED_ANNOTATION = 'edgegroups.dev/suspended';
/** On a Pull group's agent: the group's name, and a hash of its kubeconfig that restarts it on a change. */
export const AGENT_LABEL = 'edgegroups.dev/agent-of';
export const KUBECONFIG_HASH_ANNOTATION = 'edgegroups.dev/kubeconfig';

/** The admission policies on a host, and the annotation with a hash of their spec. */
export const POD_POLICY_NAME = 'pin-pods.edgegroups.dev';
export const CRD_POLICY_NAME = 'keep-crds.edgegroups.dev';
export const OWNERSHIP_POLICY_NAME = 'protect-groups.edgegroups.dev';
export const SPEC_HASH_ANNOTATION = 'edgegroups.dev/spec-hash';
