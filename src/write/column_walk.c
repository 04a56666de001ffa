/*
 * column_walk.c
 *	  Reads one of a file's columns from end to end, as its statistics see it.
 *
 * Unlike a scan it needs no table, and knows nothing of deleted rows or of casts.
 */
#include "postgres.h"

#include "compat.h"

#include "document/document_reader.h"
#include "types/reader.h"
#include "write/column_walk.h"

#define CHUNKS_AHEAD 128

/* Statistics describe whole documents and the whole text of a field, however those are stored. */
static bool
is_read_by_path(const Footer *footer, int position, PathRequest *request)
{
	const StoredField *field = field_of_column(footer, position);

	*request = field != NULL
				   ? (PathRequest){(int) field->document, NULL, key_path_of_field(field), AS_TEXT}
				   : (PathRequest){position, .form = AS_VALUE};
	return field != NULL ? field->has_numbers && (int) field->texts == position
						 : is_split(footer, position);
}

/* One column's chunks lie apart, so no store would read ahead by itself. */
static void
prefetch_chunks(ZonedFile *file, ChunkDirectory *directory, int column, uint64 first)
{
	for (uint64 chunk = first; chunk < Min(first + CHUNKS_AHEAD, directory->chunks.count); chunk++)
	{
		Extent extent = chunk_extent(directory, chunk, column);

		file_prefetch(file,
					  (Range){extent.offset, extent.offset + segment_stored_size(extent.length)});
	}
}

void
walk_column(ZonedFile *file, int position, const ValueType *type, ValuesVisitor visit, void *arg)
{
	ChunkReader *reader = reader_create(type);
	DocumentReader *documents = document_reader_create();
	Builder *built = builder_create(type);
	PathRequest request;
	bool by_path = is_read_by_path(file->footer, position, &request);
	ChunkDirectory directory;

	document_reader_set_file(documents, &file->source, file->footer);
	chunk_directory_open(&directory, CurrentMemoryContext, &file->source, file->footer);
	for (uint64 chunk = 0; chunk < directory.chunks.count; chunk++)
	{
		Range rows = chunk_rows(&directory, chunk);
		uint32 count = rows.end - rows.start;

		if (!by_path && chunk % CHUNKS_AHEAD == 0)
			prefetch_chunks(file, &directory, position, chunk);
		if (!by_path)
			reader_open(reader, &file->source, chunk_extent(&directory, chunk, position), count,
						true);
		for (uint32 start = 0; start < count; start += BATCH_ROWS)
		{
			Selection selection = {start, Min(count - start, BATCH_ROWS)};
			ChunkRows part = {&directory, chunk, chunk + 1, &selection, rows.start + start + 1};

			if (!visit(arg,
					   by_path ? document_read(documents, part, request, built)
							   : reader_read(reader, &selection, false),
					   rows.start + start))
				return;
		}
	}
}
