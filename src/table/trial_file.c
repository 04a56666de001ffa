/*
 * trial_file.c
 *	  Writes some rows of a table to a file in memory, to see what that would be like.
 *
 * It is the real writer, so the sizes and the maps are those that an archive of these rows would
 * have.  Nothing reaches the database, so this also works on a standby.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"

#include "catalog/archives.h"
#include "table/trial_file.h"
#include "write/key_spec.h"
#include "write/writer.h"

struct TrialFile
{
	StoreFile base; /* must be first */
	Source source;
	ByteBuffer bytes;
	Schema *schema;
	Writer *writer;
	Tuplesortstate *sort; /* NULL unless the rows have an order */
};

static void
append_bytes(StoreFile *file, const void *data, size_t len)
{
	buffer_append(&((TrialFile *) file)->bytes, data, len);
}

static const Store memory_store = {.append = append_bytes, .finish = append_bytes};

static void
read_bytes(Source *source, const ReadRequest *requests, int count)
{
	const TrialFile *trial = (TrialFile *) ((char *) source - offsetof(TrialFile, source));

	for (const ReadRequest *request = requests; request < requests + count; request++)
		memcpy(request->dest, trial->bytes.data + request->offset, request->len);
}

TrialFile *
trial_file_create(Relation relation, Tuning tuning)
{
	TupleDesc descriptor = RelationGetDescr(relation);
	TrialFile *trial = palloc(sizeof(TrialFile));

	*trial = (TrialFile){{&memory_store},
						 {.path = RelationGetRelationName(relation), .read = read_bytes},
						 BUFFER_IN(CurrentMemoryContext),
						 archive_schema(RelationGetRelid(relation), descriptor)};
	trial->writer = writer_begin(&(WriteOptions){.file = &trial->base,
												 .choose_maps = tuning.chooses_maps,
												 .maps = tuning.maps,
												 .relation = RelationGetRelid(relation)},
								 archive_column_specs(trial->schema, false));
	if (tuning.order != NIL)
		trial->sort = begin_sort(tuning.order, descriptor, maintenance_work_mem);
	return trial;
}

void
trial_file_add(void *arg, TupleTableSlot *row)
{
	const TrialFile *trial = arg;

	if (trial->sort != NULL)
		tuplesort_puttupleslot(trial->sort, row);
	else
		writer_add_row(trial->writer, row);
}

void
trial_file_skip(TrialFile *trial)
{
	writer_end_chunk(trial->writer);
}

static void
write_sorted_rows(const TrialFile *trial)
{
	TupleTableSlot *slot = MakeSingleTupleTableSlot(trial->schema->descriptor, &TTSOpsMinimalTuple);

	tuplesort_performsort(trial->sort);
	while (tuplesort_gettupleslot(trial->sort, true, false, slot, NULL))
	{
		CHECK_FOR_INTERRUPTS();
		writer_add_row(trial->writer, slot);
	}
	ExecDropSingleTupleTableSlot(slot);
	tuplesort_end(trial->sort);
}

JudgedFile
trial_file_finish(TrialFile *trial)
{
	Schema *schema = trial->schema;
	Binding *bindings = palloc(schema->count * sizeof(Binding));
	FileMaps *maps = palloc(sizeof(FileMaps));
	int stored = 0;

	if (trial->sort != NULL)
		write_sorted_rows(trial);
	trial->source.size = writer_finish(trial->writer).bytes;
	*maps = file_maps_open(&trial->source,
						   footer_read(&trial->source, CurrentMemoryContext, &(uint64){0}));
	for (int i = 0; i < schema->count; i++)
		bindings[i] =
			(Binding){&schema->columns[i], schema->columns[i].name != NULL ? stored++ : NOT_STORED};
	return (JudgedFile){schema, maps, bindings};
}
