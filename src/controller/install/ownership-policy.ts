// Karmada calls a host's own Cluster directly, with the token that it also uses for the groups. There it treats any
// object with the label karmada.io/managed as its own. This admission policy tells direct calls from the gateway's.
import { CLAIM_LABEL_PREFIX, GROUP_LABEL } from '../../api/labels.js';
import { MANAGED_LABEL, WORK_NAMESPACE_ANNOTATION, workNamespaceOf } from '../../kube/karmada/works.js';
import { stringifyJson as literal } from '../../util/json.js';

const workNamespaceIn = (object: string): string =>
  `(${object} == null ? "" : ${object}.metadata.?annotations[?${literal(WORK_NAMESPACE_ANNOTATION)}].orValue(""))`;

/** `account` is the user name of the token that Karmada holds for the host. */
export function ownershipPolicySpec(host: string, account: string): object {
  const hostWorkNamespace = literal(workNamespaceOf(host));
  const variables = {
    owner: `request.resource.resource == "namespaces" || namespaceObject == null ? oldObject : dyn(namespaceObject)`,
    group: `variables.owner == null ? "" : variables.owner.metadata.?labels[?${literal(GROUP_LABEL)}].orValue("")`,
    isClaimed: `oldObject != null && oldObject.metadata.?labels.orValue({}).exists(key, key.startsWith(${literal(CLAIM_LABEL_PREFIX)}))`,
    byKarmada: `request.userInfo.username == ${literal(account)} || request.userInfo.username.matches("^system:serviceaccount:[^:]+:karmada-")`,
    before: workNamespaceIn('oldObject'),
    after: workNamespaceIn('object'),
    takesOver: `variables.after == ${hostWorkNamespace} && variables.before != ${hostWorkNamespace}`,
    // Karmada sends no preconditions, and the gateway always does. For a namespace the host itself adds the UID.
    hasPreconditions: `has(request.options.preconditions) && (request.resource.resource != "namespaces" || has(request.options.preconditions.resourceVersion))`,
    deletes: `request.operation == "DELETE" && variables.byKarmada && !variables.hasPreconditions && request.options.?propagationPolicy.orValue("") == "Background"`,
    // A Work with preserveResourcesOnDeletion sends this update instead of a DELETE. It also writes that Work's content.
    // Karmada leaves fieldValidation unset, and the gateway always sets it.
    releases: `request.operation == "UPDATE" && variables.byKarmada && !has(request.options.fieldValidation) && variables.before != "" && variables.after == "" && variables.before != ${hostWorkNamespace}`,
  };
  return {
    failurePolicy: 'Fail',
    matchConstraints: {
      objectSelector: { matchLabels: { [MANAGED_LABEL]: 'true' } },
      resourceRules: [
        {
          apiGroups: ['*'],
          apiVersions: ['*'],
          operations: ['CREATE', 'UPDATE', 'DELETE'],
          resources: ['*'],
        },
      ],
    },
    variables: Object.entries(variables).map(([name, expression]) => ({ name, expression })),
    validations: [
      {
        expression:
          'variables.group == "" || !(variables.takesOver || variables.deletes || variables.releases)',
        messageExpression: `"this belongs to the node group " + variables.group + ${literal(`, and cannot be changed through the Cluster ${host}; use another name, or send it to the group`)}`,
        reason: 'Forbidden',
      },
      {
        // CRDs have a policy of their own.
        expression: `!(variables.deletes && variables.isClaimed) || request.resource.resource == "customresourcedefinitions"`,
        message: 'node groups of this cluster still use this object',
        reason: 'Forbidden',
      },
    ],
  };
}
