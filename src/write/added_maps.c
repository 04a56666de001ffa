/*
 * added_maps.c
 *	  Adds maps to a file of an archive, and leaves its data where it is.
 *
 * A file is found through its footer, which comes last.  So we go on writing where the footer
 * began, and end with a new one that has both the old maps and ours.  The result is a file like any
 * other.  It keeps its id and its rows' numbers, so no ctid, lock or mark changes.  Snapshots that
 * do not see this transaction go on reading the old footer.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "expr/key_part.h"
#include "format/limits.h"
#include "maps/zone_map.h"
#include "store/database.h"
#include "store/file_list.h"
#include "types/declared.h"
#include "write/added_maps.h"
#include "write/choose.h"
#include "write/column_walk.h"
#include "write/former_maps.h"
#include "write/map_writer.h"
#include "write/verify.h"

typedef struct Addition
{
	ZonedFile *file;
	List *names;
	List *types;
	List *maps; /* of MapWriter */
	Output *output;

	/* Of the column that is being read. */
	int column;
	Builder *sample;
	MemoryContext scratch;
} Addition;

static bool
add_to_sample(void *arg, const Vector *values, uint64 first_row)
{
	Builder *sample = ((Addition *) arg)->sample;

	for (uint32 row = 0; row < values->count; row++)
		builder_add_row(sample, values, row);
	return first_row + values->count < SAMPLE_ROWS && sample->heap.len < SAMPLE_BYTES;
}

static bool
has_statistic(const Footer *footer, int column, const StatisticKind *kind)
{
	for (size_t i = 0; i < footer->layout->n_maps; i++)
		for (size_t k = 0; k < footer->layout->maps[i]->n_aggregates; k++)
		{
			const Descriptor *descriptor = footer->layout->maps[i]->aggregates[k];

			if ((int) descriptor->column == column && strcmp(descriptor->id, kind->id) == 0 &&
				key_of_stored_map(footer->layout->maps[i]) == NULL)
				return true;
		}
	return false;
}

/* The caller releases addition->sample. */
static ColumnSample *
sample_column(Addition *addition, int column)
{
	ColumnSample *sample = palloc(sizeof(ColumnSample));

	*sample =
		(ColumnSample){column, list_nth(addition->names, column), list_nth(addition->types, column),
					   .is_looked_up = true,
					   .has_filter = has_statistic(addition->file->footer, column, &locate_kind)};
	addition->sample = builder_create(sample->type);
	walk_column(addition->file, column, sample->type, add_to_sample, addition);
	sample->values = builder_finish(addition->sample);
	return sample;
}

/* What the writer would have chosen for a column that is looked up, less what the file has. */
static List *
choose_for_column(Addition *addition, const MapSpec *wish, char *name)
{
	const Footer *footer = addition->file->footer;
	ColumnSample *sample =
		sample_column(addition, find_name("column", name, addition->names, wish));
	List *missing = NIL;
	ListCell *cell;

	foreach(cell, choose_maps(list_make1(sample), addition->file->source.size *
													  sample->values->count / Max(footer->rows, 1)))
	{
		MapSpec *map = lfirst(cell);

		map->name = psprintf("%s_%s", map->name, name);
		if (!has_statistic(footer, sample->column,
						   ((StatisticSpec *) linitial(map->statistics))->kind))
			missing = lappend(missing, map);
	}
	builder_release(addition->sample);
	return missing;
}

static List *
choose_for_wished_key(Addition *addition, const MapSpec *wish)
{
	List *parts = key_of_map(wish, addition->names, addition->types);
	List *samples = NIL;
	MapSpec *map;
	ListCell *cell;

	foreach(cell, parts)
		samples = lappend(samples, sample_column(addition, ((KeyPart *) lfirst(cell))->column));
	map = choose_for_key(wish, parts, samples);
	return map != NULL ? list_make1(map) : NIL;
}

static bool
has_map_named(const Footer *footer, const char *name)
{
	for (size_t i = 0; i < footer->layout->n_maps; i++)
		if (strcmp(footer->layout->maps[i]->name, name_to_file(name)) == 0)
			return true;
	return false;
}

static List *
resolve_specs(Addition *addition, List *wishes)
{
	List *specs = NIL;
	ListCell *cell;
	ListCell *name;

	foreach(cell, wishes)
		if (!is_auto(lfirst(cell)))
			specs = lappend(specs, memcpy(palloc(sizeof(MapSpec)), lfirst(cell), sizeof(MapSpec)));
		else if (((MapSpec *) lfirst(cell))->key != NULL)
			specs = list_concat(specs, choose_for_wished_key(addition, lfirst(cell)));
		else
			foreach(name, ((MapSpec *) lfirst(cell))->columns)
				specs = list_concat(specs, choose_for_column(addition, lfirst(cell), lfirst(name)));
	foreach(cell, specs)
		for (MapSpec *map = lfirst(cell); has_map_named(addition->file->footer, map->name);)
			map->name = psprintf("%s_", map->name);
	return specs;
}

static bool
has_room(const Footer *footer, List *maps)
{
	size_t statistics = 0;
	ListCell *cell;

	for (size_t i = 0; i < footer->layout->n_maps; i++)
		statistics += footer->layout->maps[i]->n_aggregates;
	foreach(cell, maps)
		statistics += map_writer_statistics(lfirst(cell));
	return footer->layout->n_maps + list_length(maps) <= MAX_MAPS && statistics <= MAX_STATISTICS;
}

static bool
add_to_maps(void *arg, const Vector *values, uint64 first_row)
{
	Addition *addition = arg;
	MemoryContext caller = MemoryContextSwitchTo(addition->scratch);
	ChunkColumn chunk = {addition->column, first_row, values, NULL,
						 slice_create(values, NULL, 0, values->count)};
	ListCell *cell;

	foreach(cell, addition->maps)
		map_writer_add(lfirst(cell), addition->output, &chunk);
	MemoryContextReset(MemoryContextSwitchTo(caller));
	return true;
}

/* Of the maps from some position on.  A locator leaves the others little to do. */
static void
put_locators_first(Zoned__ZonedLayout *layout, size_t from)
{
	for (size_t i = from; i < layout->n_maps; i++)
	{
		MapMetadata *map = layout->maps[i];
		Zoned__StatisticsTable *table = layout->tables[i];

		if (map->n_aggregates == 0 || map->aggregates[0]->locator == NULL)
			continue;
		memmove(layout->maps + 1, layout->maps, i * sizeof(MapMetadata *));
		memmove(layout->tables + 1, layout->tables, i * sizeof(Zoned__StatisticsTable *));
		layout->maps[0] = map;
		layout->tables[0] = table;
	}
}

/* Returns the new file's stamp. */
static uint64
write_maps(Addition *addition, const Bitmapset *columns, uint64 *footer_offset)
{
	Footer footer = *addition->file->footer;
	Zoned__ZonedLayout layout = *footer.layout;
	size_t count = layout.n_maps + list_length(addition->maps);
	ListCell *cell;

	for (addition->column = -1;
		 (addition->column = bms_next_member(columns, addition->column)) >= 0;)
	{
		walk_column(addition->file, addition->column, list_nth(addition->types, addition->column),
					add_to_maps, addition);
	}
	foreach(cell, addition->maps)
		map_writer_end_runs(lfirst(cell), addition->output);

	/* A single map has been put in the list when the footer was parsed. */
	layout.zone_len = layout.n_aggregates = 0;
	layout.maps = palloc(count * sizeof(MapMetadata *));
	layout.tables = palloc(count * sizeof(Zoned__StatisticsTable *));
	for (size_t i = 0; i < layout.n_maps; i++)
	{
		layout.maps[i] = footer.layout->maps[i];
		layout.tables[i] = footer.layout->tables[i];
	}
	footer.layout = &layout;
	foreach(cell, addition->maps)
		map_writer_finish(lfirst(cell), addition->output, &footer);
	put_locators_first(&layout, count - list_length(addition->maps));
	*footer_offset = output_size(addition->output);
	return output_finish(addition->output, &footer);
}

/* A short part, or a short file, is written again as the start of what follows it. */
static Output *
resume_file(ZonedFile *file, StorageWriter *writer)
{
	uint64 end = footer_offset(&file->source);
	size_t len = end % PART_BYTES;
	char start[PART_BYTES];

	if (len > 0)
		file->source.read(&file->source,
						  &(ReadRequest){.dest = start, .offset = end - len, .len = len}, 1);
	return output_resume(database_resume_file(writer, file->entry.stored, end, start),
						 file->footer->file_id, end);
}

bool
add_maps_to_file(ZonedFile *file, List *specs, List *names, const FileColumn *columns)
{
	const Footer *footer = file->footer;
	Addition addition = {file, names,
						 .scratch = AllocSetContextCreate(CurrentMemoryContext, "zoned chunk",
														  ALLOCSET_DEFAULT_SIZES)};
	Storage storage = *file->entry.stored->storage;
	StoredFile stored = *file->entry.stored;
	FileEntry entry = file->entry;
	StorageWriter *writer;
	Bitmapset *mapped = NULL;
	ListCell *cell;
	ListCell *name;

	for (size_t i = 0; i < footer->n_columns; i++)
		addition.types = lappend(addition.types, stored_column_type(footer->columns[i]));
	foreach(cell, resolve_specs(&addition, specs))
	{
		addition.maps =
			lappend(addition.maps, map_writer_create(lfirst(cell), names, addition.types));
		foreach(name, ((MapSpec *) lfirst(cell))->columns)
			mapped = bms_add_member(mapped, find_name("column", lfirst(name), names, lfirst(cell)));
	}
	if (!has_room(footer, addition.maps))
		return false;

	storage.snapshot = SnapshotSelf;
	stored.storage = &storage;
	entry.stored = &stored;
	writer = storage_writer_create(&storage, GetCurrentCommandId(true));
	file_list_replace_columns(writer, &stored, columns, (int) own_columns(footer));
	if (addition.maps == NIL)
		return true;

	addition.output = resume_file(file, writer);
	entry.stamp = write_maps(&addition, mapped, &stored.footer_offset);
	entry.bytes = output_size(addition.output);
	stored.footer_offset = footer_item_offset(stored.footer_offset, entry.bytes);
	stored.has_grown = true;
	verify_columns(file_open(&entry, OPEN_UNCACHED), mapped);
	file_list_replace(writer, &entry);
	return true;
}
