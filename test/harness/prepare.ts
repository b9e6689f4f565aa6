// Runs once before the tests, so that test files do not race to install the same programs.
import { ALL_PROGRAMS, installMissing, karmadaProgram, karmadaSource, missing } from './programs.js';

const needsKarmada = process.argv.includes('--karmada');
const CURE =
  'Put them on PATH or in KUBEBUILDER_ASSETS, or install micromamba so that they can be fetched from conda-forge.';

try {
  if (needsKarmada) {
    const parts = [
      'aggregated-apiserver',
      'webhook',
      'controller-manager',
      'scheduler',
      'descheduler',
      'agent',
    ];
    for (const name of [...parts.map((part) => `karmada-${part}`), 'karmadactl']) karmadaProgram(name);
    karmadaSource('charts/karmada/_crds/bases');
  }
  installMissing();
  const absent = missing(ALL_PROGRAMS).join(', ');
  if (absent && (needsKarmada || process.env.CI === 'true')) throw new Error(`Missing: ${absent}. ${CURE}`);
  const rule = '!'.repeat(100);
  if (absent)
    console.error(`${rule}\nTESTS ON REAL PROGRAMS WILL BE SKIPPED. Missing: ${absent}.\n${CURE}\n${rule}`);
} catch (error) {
  console.error(`error: ${(error as Error).message}`);
  process.exit(1);
}
