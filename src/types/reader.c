/*
 * reader.c
 *	  Reads stored chunks as vectors of a given type.
 *
 * The decoder knows nothing of PostgreSQL's types.  A reader adds the check that a chunk suits its
 * column's type, and marks each vector with its file, so that errors can name the file.  Where an
 * older file has a type as text, it also converts the values to the form that the type has now.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "types/reader.h"

/* A chunk this short is read whole: the copying costs less than a second system call. */
#define SHORT_CHUNK_BYTES (UINT64CONST(3) * PAGE_BYTES)

ChunkReader *
reader_create(const ValueType *type)
{
	ChunkReader *reader = palloc0(sizeof(ChunkReader));

	reader->type = type;
	segment_init(&reader->segment, CurrentMemoryContext);
	reader->decoder = decoder_create(CurrentMemoryContext);
	return reader;
}

void
reader_set_column(ChunkReader *reader, const ValueType *type, const StoredColumn *stored)
{
	reader->type = type;
	reader->converts = was_stored_as_text(type) && !stored->is_binary;
	if (reader->converts && reader->as_text == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(reader));

		reader->as_text = value_type_as_text(type);
		reader->converted_values = builder_create(type);
		reader->converted_entries = builder_create(type);
		MemoryContextSwitchTo(caller);
	}
}

static Vector
convert_texts(const ChunkReader *reader, const Vector *texts, Builder *converted)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned conversion", ALLOCSET_DEFAULT_SIZES));

	builder_reset(converted);
	for (uint32 row = 0; row < texts->count; row++)
	{
		CHECK_FOR_INTERRUPTS();
		if (vector_is_null(texts, row))
			builder_add_null(converted);
		else
			builder_add(converted,
						bytes_to_datum(reader->as_text, texts->bytes[row], reader->segment.source));
		MemoryContextReset(CurrentMemoryContext);
	}
	MemoryContextDelete(MemoryContextSwitchTo(caller));
	return *builder_finish(converted);
}

static void
open_decoder(ChunkReader *reader, uint32 count)
{
	reader->has_converted_entries = false;
	decoder_open(reader->decoder, &reader->segment, count);
	if (!value_type_has_lane(reader->type, decoder_lane(reader->decoder)))
		corrupt(reader->segment.source, "A chunk does not hold values of its column's type.");
}

void
reader_open(ChunkReader *reader, Source *source, Extent extent, uint32 count, bool whole)
{
	segment_open(&reader->segment, source, extent);
	if (whole)
		(void) segment_bytes(&reader->segment, 0, extent.length);
	else if (extent.length <= SHORT_CHUNK_BYTES)
		segment_read_unless_cached(&reader->segment);
	open_decoder(reader, count);
}

void
reader_open_memory(ChunkReader *reader, Source *source, ProtobufCBinaryData chunk, uint32 count)
{
	segment_open_memory(&reader->segment, source, chunk.data, chunk.len);
	open_decoder(reader, count);
}

uint32
reader_dictionary_size(const ChunkReader *reader)
{
	return decoder_dictionary_size(reader->decoder);
}

const Vector *
reader_dictionary(ChunkReader *reader)
{
	if (!reader->converts)
		reader->dictionary = *decoder_dictionary(reader->decoder);
	else if (!reader->has_converted_entries)
		reader->dictionary =
			convert_texts(reader, decoder_dictionary(reader->decoder), reader->converted_entries);
	reader->has_converted_entries = reader->converts;
	reader->dictionary.source = reader->segment.source;
	return &reader->dictionary;
}

const Vector *
reader_read(ChunkReader *reader, const Selection *selection, bool coded)
{
	reader->values = *decoder_read(reader->decoder, selection, coded);
	if (reader->converts && reader->values.codes == NULL)
		reader->values = convert_texts(reader, &reader->values, reader->converted_values);
	reader->values.source = reader->segment.source;
	if (reader->values.codes != NULL)
		reader->values.dictionary = reader_dictionary(reader);
	return &reader->values;
}

const Vector *
read_counted_values(const ValueType *type, Source *source, const StoredColumn *stored)
{
	ChunkReader *reader = reader_create(type);

	reader_set_column(reader, type, stored);
	reader_open_memory(reader, source, stored->values, stored->n_value_rows);
	return reader_read(reader, &(Selection){.count = stored->n_value_rows}, false);
}
