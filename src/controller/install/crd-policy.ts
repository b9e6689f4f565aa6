import { CLAIM_LABEL_PREFIX } from '../../api/labels.js';

/**
 * Protects the CRDs that groups use. Karmada calls a host's own Cluster directly. If it deleted a CRD that way, every
 * group would lose its objects of that kind, and the gateway would not see the request.
 */
export const CRD_POLICY_SPEC = {
  failurePolicy: 'Fail',
  matchConstraints: {
    resourceRules: [
      {
        apiGroups: ['apiextensions.k8s.io'],
        apiVersions: ['*'],
        operations: ['DELETE'],
        resources: ['customresourcedefinitions'],
      },
    ],
  },
  // The accounts that `karmadactl join` and `register` create.
  matchConditions: [
    {
      name: 'by-karmada',
      expression: 'request.userInfo.username.matches("^system:serviceaccount:[^:]+:karmada-")',
    },
  ],
  validations: [
    {
      expression: `!oldObject.metadata.?labels.orValue({}).exists(key, key.startsWith("${CLAIM_LABEL_PREFIX}"))`,
      message: 'node groups of this cluster still use this CRD, and would lose their objects',
      reason: 'Forbidden',
    },
  ],
};
