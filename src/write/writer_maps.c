/*
 * writer_maps.c
 *	  Sets up the maps of a file that is being written, and passes them its chunks.
 *
 * If the user has specified no maps, we keep a copy of the first rows as a sample.  choose.c picks
 * maps from that, and the sample is then passed to them so that they miss no rows.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/memutils.h"

#include "format/limits.h"
#include "write/choose.h"
#include "write/former_maps.h"
#include "write/map_paths.h"
#include "write/writer_state.h"

/* Once the maps' memory has grown by this much, they are made to write out or spill it. */
#define MAPS_HELD_BYTES THRESHOLD("maps_held_bytes", 64 << 20)

void
writer_plan_maps(Writer *writer, const WriteOptions *options)
{
	MemoryContext caller;

	writer->map_memory =
		AllocSetContextCreate(writer->memory, "zoned maps", ALLOCSET_DEFAULT_SIZES);
	writer->map_allowance = MAPS_HELD_BYTES;
	writer->map_specs = options->choose_maps
							? fit_maps(options->former_maps, writer->names, writer->types)
							: options->maps;
	writer->chooses_maps = options->choose_maps && writer->map_specs == NIL;

	caller = MemoryContextSwitchTo(writer->scratch);
	check_maps(writer->map_specs, writer->names, writer->types);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(writer->scratch);
}

/* Returns the new ones, which come before any others. */
static List *
add_maps(Writer *writer, List *specs)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->map_memory);
	Size before = MemoryContextMemAllocated(writer->map_memory, false);
	List *maps = NIL;
	ListCell *cell;

	foreach(cell, specs)
	{
		const MapSpec *spec = lfirst(cell);

		/* A map that names no columns is for the file's own. */
		maps =
			lappend(maps, map_writer_create(spec, writer->names,
											spec->columns != NIL
												? writer->types
												: list_copy_head(writer->types, writer->ninputs)));
		writer->has_chunk_zones |= spec->zone_len == 0;
		writer->statistics += map_writer_statistics(llast(maps));
		check_count_of_statistics(writer->statistics);
	}
	writer->maps = list_concat_copy(maps, writer->maps);
	writer->map_allowance += MemoryContextMemAllocated(writer->map_memory, false) - before;
	MemoryContextSwitchTo(caller);
	return maps;
}

static void
start_sample(Writer *writer)
{
	MemoryContext caller;

	writer->sample_memory =
		AllocSetContextCreate(writer->memory, "zoned sample", ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(writer->sample_memory);
	for (int i = 0; i < writer->ncolumns; i++)
		if (writer->columns[i].type->form != FORM_JSONB || writer->columns[i].is_looked_up)
			writer->columns[i].sample = builder_create(writer->columns[i].type);
	MemoryContextSwitchTo(caller);
}

/* What the user's maps say about those that we may have to choose. */
static void
note_wishes(Writer *writer, const MapSpec *spec)
{
	ListCell *cell;

	if (spec->key != NULL && is_auto(spec))
		writer->wished_keys = lappend(writer->wished_keys, unconstify(MapSpec *, spec));
	foreach(cell, spec->key == NULL ? spec->columns : NIL)
	{
		ColumnWriter *column =
			&writer->columns[find_name("column", lfirst(cell), writer->names, spec)];

		column->is_looked_up |= is_auto(spec);
		column->has_filter |= map_has_kind(spec, &bloom_kind) || map_has_kind(spec, &locate_kind);
	}
}

void
writer_start_maps(Writer *writer)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->memory);
	MapSpec *summary = choose_summary(writer->names, writer->types);
	List *own_names = list_copy_head(writer->names, writer->ninputs);
	List *specs = NIL;
	ListCell *cell;

	if (summary != NULL)
		writer->summary = map_writer_create(summary, writer->names, writer->types);
	foreach(cell, writer->map_specs)
	{
		MapSpec *spec = map_of_fields(lfirst(cell), own_names, writer->names);

		if (spec == NULL)
			continue;
		note_wishes(writer, spec);
		writer->chooses_maps |= is_auto(spec);
		specs = is_auto(spec) ? specs : lappend(specs, spec);
	}
	(void) add_maps(writer, specs);
	if (writer->chooses_maps)
		start_sample(writer);
	MemoryContextSwitchTo(caller);
}

static void
add_to_maps(Writer *writer, List *maps, const ChunkColumn *chunk)
{
	ListCell *cell;

	foreach(cell, maps)
	{
		map_writer_add(lfirst(cell), writer->output, chunk);
		if (MemoryContextMemAllocated(writer->map_memory, false) > writer->map_allowance)
			map_writer_shrink(lfirst(cell), writer->output, chunk->column);
	}
}

void
writer_add_to_maps(Writer *writer, const ChunkColumn *chunk)
{
	Builder *sample = writer->sample_memory != NULL ? writer->columns[chunk->column].sample : NULL;

	if (writer->summary != NULL)
		map_writer_add(writer->summary, writer->output, chunk);
	add_to_maps(writer, writer->maps, chunk);
	for (uint32 row = 0; sample != NULL && row < chunk->flat->count; row++)
		builder_add_row(sample, chunk->flat, row);
}

/*
 * Chooses the maps, and passes them the rows written so far.  Chosen maps have zones of a fixed
 * length, so they can take the sample as one long chunk.
 */
void
writer_choose_maps(Writer *writer)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->memory);
	List *samples = NIL;
	List *specs;
	List *maps;
	ListCell *cell;

	for (int i = 0; i < writer->ncolumns; i++)
	{
		const ColumnWriter *column = &writer->columns[i];
		ColumnSample *sample;

		/* A field that came after the first chunk has no sample, and can have no map. */
		if (column->sample == NULL)
			continue;
		sample = palloc(sizeof(ColumnSample));
		*sample = (ColumnSample){i,
								 list_nth(writer->names, i),
								 column->type,
								 builder_finish(column->sample),
								 column->is_looked_up,
								 column->has_filter,
								 column->field != NULL && column->chunk == column->field->numbers};
		samples = lappend(samples, sample);
	}
	specs = choose_maps(samples, output_total(writer->output) - writer->output->map_bytes);
	avoid_names_of(specs, writer->map_specs);
	foreach(cell, writer->wished_keys)
	{
		MapSpec *spec = choose_for_key(
			lfirst(cell), key_of_map(lfirst(cell), writer->names, writer->types), samples);

		specs = spec != NULL ? lcons(spec, specs) : specs;
	}
	specs = list_truncate(specs, MAX_MAPS - list_length(writer->maps));
	maps = add_maps(writer, specs);

	/* Bounds are cheap, and always worth keeping. */
	foreach(cell, specs)
		if (((MapSpec *) lfirst(cell))->is_chosen && !map_has_kind(lfirst(cell), &min_kind))
			map_writer_set_budget(list_nth(maps, foreach_current_index(cell)), MAPS_SHARE);

	MemoryContextSwitchTo(writer->scratch);
	foreach(cell, samples)
	{
		const ColumnSample *sample = lfirst(cell);
		const Vector *flat = sample->values;

		add_to_maps(writer, maps,
					&(ChunkColumn){sample->column, 0, flat, NULL,
								   slice_create(flat, NULL, 0, flat->count)});
		MemoryContextReset(writer->scratch);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(writer->sample_memory);
	writer->sample_memory = NULL;
}
