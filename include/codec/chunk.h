/*
 * chunk.h
 *	  Encodes and decodes one column of one chunk.
 *
 * A file's rows are cut into groups of consecutive rows, called chunks.  Each column of
 * a chunk is encoded on its own and stored in one segment, a checksummed range of the
 * file.  In this folder, "chunk" is short for that one encoded column.  The statistics
 * that have a value for each zone are stored in the same form.
 *
 * A scan often wants only a few rows of a chunk, so the encodings let a value be found
 * without decoding those before it.  That gives up some compression, but fetching one
 * row reads only a few pages of the segment.  The encoder picks the encodings for each
 * chunk from its values, and names them in the chunk's header.
 *
 * docs/encodings.md specifies the stored form.
 */
#ifndef ZONED_CHUNK_H
#define ZONED_CHUNK_H

#include "codec/vector.h"
#include "format/range.h"
#include "format/segment.h"

/* Working memory for encoding, which any number of columns can share. */
typedef struct Encoder Encoder;

/* What the encoder remembers from a column's earlier chunks, such as its symbol table. */
typedef struct EncoderMemo EncoderMemo;

extern Encoder *encoder_create(Arena *arena);
extern EncoderMemo *encoder_memo_create(Arena *arena);

/*
 * Appends the stored form of a flat vector of 1 to MAX_CHUNK_ROWS values to out.  If it holds
 * strings, they must be contiguous (see Vector). memo may be NULL.
 *
 * Returns the same values, as a coded vector if a dictionary was built on the way, so that the
 * caller need not find the distinct values again.  The result is valid until the encoder's next
 * call.
 */
extern const Vector *encode_chunk(Encoder *encoder, EncoderMemo *memo, const Vector *values,
								  ByteBuffer *out);

/*
 * Reads one chunk at a time.  It checks everything that it reads, since the file may be
 * damaged, and allocates little until it is asked for values.
 */
typedef struct Decoder Decoder;

extern Decoder *decoder_create(Arena *arena);

/* Parses the header of a chunk of count rows.  The caller must keep the segment open. */
extern void decoder_open(Decoder *decoder, Segment *segment, uint32_t count);

extern Lane decoder_lane(const Decoder *decoder);
extern uint32_t decoder_null_count(const Decoder *decoder);

/* The number of dictionary entries: zero if there is no dictionary, one for a constant chunk. */
extern uint32_t decoder_dictionary_size(const Decoder *decoder);

/* Decodes the dictionary, but no codes.  The result is valid until the next decoder_open(). */
extern const Vector *decoder_dictionary(Decoder *decoder);

/*
 * Decodes the selected rows, reading only the pages that they need.  Value i of the result
 * belongs to row i of the selection.  The result is coded if the caller asks for that and the
 * chunk has a dictionary; otherwise it is flat.  It is valid until the next call.
 */
extern const Vector *decoder_read(Decoder *decoder, const Selection *selection, bool coded);

/*
 * Sets the bits of those selected rows that have one of a few dictionary entries, and clears the
 * others.  Returns false, and does nothing, unless that is much less work than reading the codes.
 */
extern bool decoder_find_entries(Decoder *decoder, const Selection *selection,
								 const uint64_t *entries, uint64_t *bits);

/* Rows outside the result surely have no integer within the bounds.  It may start after its end. */
extern Range decoder_bound_rows(Decoder *decoder, Envelope values);

/* Names the chunk's encodings for people to read, as in "nulls+dictionary(symbols)". */
extern void decoder_describe(Decoder *decoder, char *text, size_t size);

#endif
