import { useAnswer } from "../api/action";
import { address, read, type Address, type Page } from "../api/client";
import type { QueryField } from "./language";

const limit = 1000;

/** Lists are read once and not followed, since counting a fleet's values is work. */
function useList<T>(at: Address<Page<T>> | undefined): T[] {
  return useAnswer(at, read<Page<T>>).data?.items ?? [];
}

export const useQueryFields = (wanted = true): QueryField[] =>
  useList(wanted ? address("/query-fields", { query: { limit } }) : undefined);

export const useGroupNames = (wanted: boolean): string[] =>
  useList(wanted ? address("/groups", { query: { limit } }) : undefined).map(({ name }) => name);

/** Returns the commonest values of a field. One with a value for each device has none to offer. */
export function useValues(field: string | undefined): string[] {
  const few = field && !["id", "housing_unit", "last_seen", "enrolled_at"].includes(field);
  const shares = useList(few ? address("/breakdown", { query: { by: [field], limit } }) : undefined);
  return shares.flatMap(({ values }) => values[0] ?? []);
}
