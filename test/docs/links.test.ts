// Every relative link in the manual leads to a file that exists, and to a heading in that file.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import test from 'ava';

const PAGES = [
  'README.md',
  'CHANGELOG.md',
  ...readdirSync('docs', { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.md'))
    .map((name) => join('docs', name)),
];

/** A page without its code blocks, where a shell comment would look like a heading. */
const proseOf = (page: string) => readFileSync(page, 'utf8').replace(/^ *```[^]*?^ *```/gm, '');

/** The anchors that GitHub gives to a page's headings. A repeated heading gets a number. */
function anchorsOf(page: string) {
  const anchors = new Set<string>();
  for (const [, heading] of proseOf(page).matchAll(/^#+ (.*)$/gm)) {
    const slug = heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-');
    let anchor = slug;
    for (let n = 1; anchors.has(anchor); n++) anchor = `${slug}-${n}`;
    anchors.add(anchor);
  }
  return anchors;
}

function relativeLinksIn(page: string) {
  const links = [...proseOf(page).matchAll(/\]\(([^)]+)\)/g)].map(([, link]) => link);
  return links.filter((link) => !/^[a-z]+:/.test(link));
}

function resolves(page: string, link: string) {
  const [path, anchor] = link.split('#');
  const target = path ? join(dirname(page), path) : page;
  return existsSync(target) && (anchor === undefined || anchorsOf(target).has(anchor));
}

for (const page of PAGES) {
  test(`the links in ${page} resolve`, (t) => {
    const broken = relativeLinksIn(page).filter((link) => !resolves(page, link));
    t.deepEqual(broken, []);
  });
}

test('a missing file or heading counts as broken', (t) => {
  t.true(relativeLinksIn('README.md').includes('docs/install.md'));
  t.true(resolves('README.md', 'docs/install.md#with-helm'));
  t.false(resolves('README.md', 'docs/install.md#no-such-heading'));
  t.false(resolves('README.md', 'docs/no-such-page.md'));
});
