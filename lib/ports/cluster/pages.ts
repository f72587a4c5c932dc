// Lists of any length, a page at a time, so that neither the API server nor this program holds one whole.

import type { KubernetesObject } from '@kubernetes/client-node';
import { valueAt } from '../../base/yaml/value.js';
import { type Collection, collectionPath } from '../../model/objects/refs.js';
import type { ApiRequest } from './client.js';
import type { Selectors } from './selectors.js';

export type ListQuery = Collection & Selectors;

/** One object's cells in what `kubectl get` prints, by the names of the columns. */
export type Row = Readonly<Record<string, string>>;

interface Table {
  readonly columnDefinitions?: readonly { readonly name: string }[];
  readonly rows?: readonly { readonly cells: readonly unknown[] }[] | null;
}

type Fetch<Page> = (request: Pick<ApiRequest, 'path' | 'form'>) => Promise<Page>;

const OBJECTS_PER_PAGE = 100;
const ROWS_PER_PAGE = 1_000;

async function* pagesOf<Page>(
  query: ListQuery,
  more: Record<string, string>,
  fetch: (path: string) => Promise<Page>,
): AsyncIterable<Page> {
  const { labelSelector = '', fieldSelector = '' } = query;
  let next: unknown;
  do {
    const search = new URLSearchParams({
      labelSelector,
      fieldSelector,
      ...more,
      ...(next ? { continue: `${next}` } : {}),
    });
    const page = await fetch(`${collectionPath(query)}?${search}`);
    yield page;
    next = valueAt(page, ['metadata', 'continue']);
  } while (next);
}

export async function* objectsOf<T extends KubernetesObject>(
  query: ListQuery & { readonly isMetadataOnly?: boolean },
  fetch: Fetch<{ readonly items: readonly T[] }>,
): AsyncIterable<T> {
  const form = query.isMetadataOnly ? 'PartialObjectMetadataList' : undefined;
  for await (const { items } of pagesOf(query, { limit: `${OBJECTS_PER_PAGE}` }, (path) => fetch({ path, form })))
    yield* items;
}

export async function* rowsOf(query: ListQuery, fetch: Fetch<Table>): AsyncIterable<Row> {
  let columns: Table['columnDefinitions'];
  const search = { limit: `${ROWS_PER_PAGE}`, includeObject: 'None' };
  for await (const table of pagesOf(query, search, (path) => fetch({ path, form: 'Table' }))) {
    columns ??= table.columnDefinitions;
    for (const { cells } of table.rows ?? [])
      yield Object.fromEntries((columns ?? []).map(({ name }, index) => [name, `${cells[index] ?? ''}`]));
  }
}

export async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}
