/*
 * writer_state.h
 *	  What writer.c and writer_maps.c share.  Other files use writer.h.
 */
#ifndef ZONED_WRITER_STATE_H
#define ZONED_WRITER_STATE_H

#include "write/chunk_group.h"
#include "write/map_writer.h"
#include "write/profile.h"
#include "write/splitter.h"
#include "write/writer.h"

typedef struct ColumnWriter
{
	const ColumnSpec *spec;
	const ValueType *type;
	Builder *chunk;
	Builder *sample; /* the first rows, while maps are yet to be chosen */
	EncoderMemo *memo;
	Profile *profile;
	Splitter *splitter;		/* of a jsonb column */
	const Vector *outlines; /* of its present chunk, or NULL if it has no fields */
	bool is_looked_up;
	bool has_filter;
	FieldWriter *field; /* if it is one of a field's columns, whose builders that has */
} ColumnWriter;

struct Writer
{
	MemoryContext memory;
	MemoryContext scratch;
	Output *output;
	int ninputs;	  /* the columns that are passed in */
	int ncolumns;	  /* with those of the fields */
	List *fields;	  /* of StoredField */
	int spare_fields; /* how many more may be chosen */
	ColumnWriter *columns;
	List *names;
	List *types;
	bool reports_progress;
	uint64 written_at;
	uint64 origin;

	bool chooses_maps;
	List *map_specs;
	List *wished_keys; /* those of them that are "auto" with a key */
	MapWriter *summary;
	List *maps;
	int statistics;
	MemoryContext map_memory;
	Size map_allowance;			 /* the limit on map_memory */
	bool has_chunk_zones;		 /* some map has a zone for each chunk */
	MemoryContext sample_memory; /* NULL once there are maps */

	uint32 chunk_limit;
	uint32 chunk_rows; /* gathered so far */
	size_t chunk_bytes;
	uint64 rows; /* in finished chunks */
	uint64 chunks;
	uint64 even_length; /* rows in each chunk (the last may be short); zero if they vary */
	ChunkGroup group;
	Spool directory;
	Spool row_ends;
};

/* Takes the maps from the options, and refuses a wrong one before any row is read. */
extern void writer_plan_maps(Writer *writer, const WriteOptions *options);

/* Call this once the first chunk's fields are known. */
extern void writer_start_maps(Writer *writer);

extern void writer_add_to_maps(Writer *writer, const ChunkColumn *chunk);

/* Ends the sample, which there must be. */
extern void writer_choose_maps(Writer *writer);

#endif
