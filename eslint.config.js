import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import ts from 'typescript-eslint';

/** Which folders of src/ each folder may import. cli may import all. */
const MAY_IMPORT = {
  kube: [],
  groups: ['kube'],
  capacity: ['kube', 'groups'],
  interpreter: ['kube'],
  retention: ['kube', 'groups'],
  estimator: ['kube', 'groups', 'capacity', 'retention'],
  gateway: ['kube', 'groups', 'retention'],
  controller: ['kube', 'groups', 'capacity', 'retention'],
};

const importTable = Object.entries(MAY_IMPORT).map(([folder, allowed]) => {
  const banned = [...Object.keys(MAY_IMPORT), 'cli'].filter((it) => it !== folder && !allowed.includes(it));
  const pattern = {
    regex: `^(\\.\\./)+(src/)?(${banned.join('|')})/`,
    message: `${folder} may import ${allowed.join(', ') || 'nothing of ours'}.`,
  };
  return {
    files: [`src/${folder}/**`],
    rules: { 'no-restricted-imports': ['error', { patterns: [pattern] }] },
  };
});

export default defineConfig(
  { ignores: ['dist'] },
  js.configs.recommended,
  ts.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['src/**/*.ts'],
    extends: [ts.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
      '@typescript-eslint/no-unnecessary-condition': ['error', { allowConstantLoopConditions: true }],
      complexity: ['error', { max: 20, variant: 'modified' }],
      'max-depth': ['error', 3],
      'max-params': ['error', 4],
      'max-lines': ['error', 320],
    },
  },
  { rules: { '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }] } },
  importTable,
);
