/*
 * chunk.h
 *	  One column of one chunk, to and from its stored form.
 *
 * Statistics with a value per zone are stored the same way.
 */
#ifndef ZONED_CHUNK_H
#define ZONED_CHUNK_H

#include "codec/vector.h"
#include "format/segment.h"

/* Working memory for encoding, which any number of columns can share. */
typedef struct Encoder Encoder;

/* What one column's chunks have taught the encoder, such as a symbol table. */
typedef struct EncoderMemo EncoderMemo;

extern Encoder *encoder_create(Arena *arena);
extern EncoderMemo *encoder_memo_create(Arena *arena);

/*
 * Appends the stored form of a flat vector of 1 to MAX_CHUNK_ROWS values to out.
 * Its bytes must be adjoining.  memo may be NULL.
 *
 * Returns the same values, coded if a dictionary was built on the way.  They
 * hold until the encoder's next call.
 */
extern const Vector *encode_chunk(Encoder *encoder, EncoderMemo *memo, const Vector *values,
								  ByteBuffer *out);

/* Trusts nothing that it reads.  Allocates little until asked for values. */
typedef struct Decoder Decoder;

extern Decoder *decoder_create(Arena *arena);

/* Reads the header of an open segment, which stays the caller's and holds count values. */
extern void decoder_open(Decoder *decoder, Segment *segment, uint32_t count);

extern Lane decoder_lane(const Decoder *decoder);
extern uint32_t decoder_null_count(const Decoder *decoder);

/* Zero if the chunk has no dictionary.  A constant chunk has one of one entry. */
extern uint32_t decoder_dictionary_size(const Decoder *decoder);

/* All entries, without reading any codes.  They hold until the next decoder_open(). */
extern const Vector *decoder_dictionary(Decoder *decoder);

/*
 * Decodes the selected rows, reading only the pages that they need: value i of
 * the result belongs to the selection's row i.  The result is coded if that is
 * asked for and there is a dictionary, else flat.  It holds until the next call.
 */
extern const Vector *decoder_read(Decoder *decoder, const Selection *selection, bool coded);

/* The encodings in use, without parameters: "nulls+dictionary(symbols)", "line". */
extern void decoder_describe(Decoder *decoder, char *text, size_t size);

#endif
