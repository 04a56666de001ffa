/*
 * reader.h
 *	  Reads stored chunks as vectors of a given type.
 */
#ifndef ZONED_READER_H
#define ZONED_READER_H

#include "codec/chunk.h"
#include "types/builder.h"
#include "types/schema.h"

typedef struct ChunkReader
{
	const ValueType *type; /* may be changed before a chunk is opened */
	Segment segment;
	Decoder *decoder;
	Vector values;
	Vector dictionary;

	/* For a column that the file has as text, though its type has a binary form now. */
	bool converts;
	const ValueType *as_text;
	Builder *converted_values;
	Builder *converted_entries;
	bool has_converted_entries; /* those of the present chunk */
} ChunkReader;

extern ChunkReader *reader_create(const ValueType *type);

/* Says which of a file's columns the next chunks have the values of, and with which type. */
extern void reader_set_column(ChunkReader *reader, const ValueType *type,
							  const StoredColumn *stored);

/* With "whole", the chunk is fetched in one read rather than as its parts are needed. */
extern void reader_open(ChunkReader *reader, Source *source, Extent extent, uint32 count,
						bool whole);
extern void reader_open_memory(ChunkReader *reader, Source *source, ProtobufCBinaryData chunk,
							   uint32 count);

/* For a column with few distinct values, the footer counts each.  Returns those values. */
extern const Vector *read_counted_values(const ValueType *type, Source *source,
										 const StoredColumn *stored);

/* These wrap the decoder's functions of the same names: see codec/decoder.h. */
extern uint32 reader_dictionary_size(const ChunkReader *reader);
extern const Vector *reader_dictionary(ChunkReader *reader);
extern const Vector *reader_read(ChunkReader *reader, const Selection *selection, bool coded);

#endif
