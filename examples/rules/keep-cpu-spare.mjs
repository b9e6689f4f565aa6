// A placement rule of your own: promise none of the CPU that a node's label keeps in reserve.
//
//   kubectl label node store-17-a example.com/spare-millicores=1500
//   edgegroups estimate -f app.yaml --rule examples/rules/keep-cpu-spare.mjs
export default {
  name: 'keep-cpu-spare',
  apply(replica, fit, host) {
    const wanted = replica.demand.get('cpu');
    if (!wanted) return;
    const free = host.free('cpu');
    fit.limitNodes('the rest of the cpu is kept spare', (node) => {
      const spare = Number(node.labels['example.com/spare-millicores']);
      return spare > 0 ? Math.floor((free[node.slot] - spare) / wanted) : Infinity;
    });
  },
};
