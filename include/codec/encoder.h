/*
 * encoder.h
 *	  What the parts of the encoder share.  Private to src/codec.
 *
 * The put_*() functions each append one part of a chunk to a Draft.  The Encoder holds
 * their working memory, so that it is allocated once and not for each chunk.
 */
#ifndef ZONED_ENCODER_H
#define ZONED_ENCODER_H

#include "codec/chunk.h"
#include "codec/intern.h"
#include "codec/symbols.h"

/*
 * A chunk being written.  Each part adds a description to head and its bulk data to body.  They
 * are separate buffers because the stored chunk has its whole header before any body.
 */
typedef struct Draft
{
	ByteBuffer head;
	ByteBuffer body;
} Draft;

/* Positions in a stream with a value for each: the ends of repeats, or patches.  Both int64_t. */
typedef struct Pairs
{
	ByteBuffer positions;
	ByteBuffer values;
} Pairs;

/* The encoding last chosen for a column's strings, and how well it compressed them. */
typedef struct StringsMemo
{
	StringsKind kind;
	uint32_t chunks_left;  /* until the choice is made again; zero at first */
	uint32_t grace_chunks; /* how long a new choice is kept even if it does worse */
	uint32_t age;		   /* chunks since the choice */
	double ratio;		   /* stored bytes per byte of text when it was chosen */
	SymbolTable *table;	   /* allocated on first use */
	Arena *arena;
} StringsMemo;

struct EncoderMemo
{
	uint32_t dictionary_failures; /* consecutive chunks stored without a dictionary */
	StringsMemo values;			  /* for strings stored flat */
	StringsMemo entries;		  /* for the strings of a dictionary */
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
	EncoderMemo *default_memo; /* used when the caller passes no memo */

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

/*
 * A chunk with more text than this must hold a huge value.  It gets neither a dictionary nor
 * symbols, since both would need another copy of the text.
 */
#define HUGE_TEXT_BYTES THRESHOLD("huge_text_bytes", 32 << 20)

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

/* About how many bytes put_frame() would write. */
extern size_t framed_size(const int64_t *values, uint32_t count);

/* Writes the values as a frame, never as a run-length or patched stream. */
extern void put_frame(Draft *draft, const int64_t *values, uint32_t count);

/* Writes a run-length stream, or a patched stream up to where its inner stream follows. */
extern void put_pairs(Draft *draft, StreamKind kind, const Pairs *pairs, uint32_t count);

/* Each of these chooses an encoding for one value or more, and writes them with it. */
extern void put_ints(Encoder *encoder, Draft *draft, const int64_t *values, uint32_t count);
extern void put_floats(Encoder *encoder, Draft *draft, const int64_t *keys, uint32_t count);
extern void put_strings(Encoder *encoder, StringsMemo *memo, Draft *draft, const Bytes *values,
						uint32_t count);

#endif
