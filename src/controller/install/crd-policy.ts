import { CLAIM_LABEL_PREFIX } from '../../api/labels.js';

/**
 * Karmada calls a host's own Cluster directly. If it took a CRD off that one, the objects of every
 * group that has the CRD would go with it, and the gateway would never know.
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
  // The accounts that `karmadactl join` and `register` make.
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
