/*
 * counters.c
 *	  What a scan did, for EXPLAIN ANALYZE.
 */
#include "postgres.h"

#include "compat.h"

#include "mb/pg_wchar.h"

#include "scan/counters.h"

Counters *
counters_create(void)
{
	Counters *counters = palloc(sizeof(Counters));

	*counters = (Counters){.room = 2, .maps = palloc(2 * sizeof(MapCounters))};
	return counters;
}

MapCounters *
counters_for_map(Counters *counters, const char *name)
{
	int len = pg_encoding_mbcliplen(PG_UTF8, name, (int) strlen(name), NAMEDATALEN - 1);
	MapCounters *map;

	for (map = counters->maps; map < counters->maps + counters->nmaps; map++)
		if (strncmp(map->name, name, len) == 0 && map->name[len] == '\0')
			return map;
	if (counters->nmaps > MAX_MAPS)
		return &counters->maps[MAX_MAPS];

	if (counters->nmaps == counters->room)
		counters->maps = repalloc(counters->maps, (counters->room *= 2) * sizeof(MapCounters));
	map = &counters->maps[counters->nmaps];
	memset(map, 0, sizeof(MapCounters));
	if (counters->nmaps++ == MAX_MAPS)
		strlcpy(map->name, "(others)", NAMEDATALEN);
	else
		memcpy(map->name, name, len);
	return map;
}

void
map_report_add(MapReport *sum, const MapReport *more)
{
	sum->applies |= more->applies;
	sum->was_not_needed |= more->was_not_needed;
	sum->loaded |= more->loaded;
	sum->zones += more->zones;
	sum->zones_pruned += more->zones_pruned;
	sum->bytes_read += more->bytes_read;
}

static void
add_cells(uint64 *sum, const uint64 *more)
{
	for (int i = 0; i < STRIP_CELLS; i++)
		sum[i] += more[i];
}

void
counters_add(Counters *sum, const Counters *more)
{
	sum->files_read += more->files_read;
	sum->files_pruned += more->files_pruned;
	sum->rows_pruned += more->rows_pruned;
	sum->rows_removed += more->rows_removed;
	sum->evaluated_singly += more->evaluated_singly;
	sum->bytes_read += more->bytes_read;
	sum->bucket.requests += more->bucket.requests;
	sum->bucket.bytes_fetched += more->bucket.bytes_fetched;
	sum->bucket.cache_hits += more->bucket.cache_hits;
	sum->zones_answered += more->zones_answered;
	sum->zones_skipped += more->zones_skipped;
	add_cells(sum->passed_over, more->passed_over);

	for (int i = 0; i < more->nmaps; i++)
	{
		MapCounters *map = counters_for_map(sum, more->maps[i].name);

		map_report_add(&map->report, &more->maps[i].report);
		add_cells(map->live, more->maps[i].live);
	}
}

void
strip_add(uint64 *strip, const Placement *placement, const Spans *live)
{
	uint64 base = placement->file_start;

	for (int i = 0; i < STRIP_CELLS; i++)
	{
		uint64 start = Max(placement->table_rows * i / STRIP_CELLS, base + placement->rows.start);
		uint64 end = Min(placement->table_rows * (i + 1) / STRIP_CELLS, base + placement->rows.end);

		if (start < end)
			strip[i] += live
							? spans_count_rows(live, (Range){start - base, end - base}, CAN_BE_TRUE)
							: end - start;
	}
}
