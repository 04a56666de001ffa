/*
 * encoder.h
 *	  What the parts of the encoder share.  Private to src/codec.
 */
#ifndef ZONED_ENCODER_H
#define ZONED_ENCODER_H

#include "codec/chunk.h"
#include "codec/intern.h"
#include "codec/symbols.h"

/* Headers and bodies grow apart, and are joined at the end so that all headers come first. */
typedef struct Draft
{
	ByteBuffer head;
	ByteBuffer body;
} Draft;

/* Some places in a stream, and a value for each: the ends of runs, or patches. */
typedef struct Pairs
{
	ByteBuffer positions;
	ByteBuffer values;
} Pairs;

/* How some strings were last stored, and how well that went. */
typedef struct StringsMemo
{
	StringsKind kind;
	uint32_t chunks_left;  /* until the choice is made again; zero at first */
	uint32_t grace_chunks; /* chunks for which a worse ratio is borne after a choice */
	uint32_t age;		   /* chunks since the choice */
	double ratio;		   /* stored bytes per byte of text, at that time */
	SymbolTable *table;	   /* allocated on first use */
	Arena *arena;
} StringsMemo;

struct EncoderMemo
{
	uint32_t dictionary_failures; /* in a row */
	StringsMemo values;
	StringsMemo entries;
};

struct Encoder
{
	Arena *arena;

	/* encode_chunk.c */
	Draft flat;
	Draft coded;
	ByteBuffer present; /* the values that are not null */
	Interner *interner;
	ByteBuffer codes;
	ByteBuffer wide_codes;
	ByteBuffer row_codes;
	ByteBuffer entries;
	Vector dictionary;
	Vector result;
	EncoderMemo *default_memo; /* stands in when the caller has none */

	/* encode_ints.c */
	Pairs repeats;
	Pairs outliers;
	ByteBuffer inliers;

	/* encode_floats.c */
	Pairs patches;
	ByteBuffer digits;
	ByteBuffer decoded;

	/* encode_strings.c */
	ByteBuffer lengths;
	ByteBuffer code_lengths;
	ByteBuffer offsets;
	ByteBuffer compressed;
	Trainer *trainer;
};

/* Past this a chunk holds a huge value, not worth copying for a dictionary or for symbols. */
#define HUGE_TEXT_BYTES (32 << 20)

static inline size_t
draft_size(const Draft *draft)
{
	return draft->head.len + draft->body.len;
}

static inline void
draft_put_byte(Draft *draft, uint8_t byte)
{
	buffer_push(&draft->head, uint8_t, byte);
}

/* The bytes that put_frame() would write. */
extern size_t framed_size(const int64_t *values, uint32_t count);

/* Writes a stream that is packed or a line. */
extern void put_frame(Draft *draft, const int64_t *values, uint32_t count);

/* Writes the start of a stream of runs or patches. */
extern void put_pairs(Draft *draft, StreamKind kind, const Pairs *pairs, uint32_t count);

extern void put_ints(Encoder *encoder, Draft *draft, const int64_t *values, uint32_t count);
extern void put_floats(Encoder *encoder, Draft *draft, const int64_t *keys, uint32_t count);
extern void put_strings(Encoder *encoder, StringsMemo *memo, Draft *draft, const Bytes *values,
						uint32_t count);

#endif
