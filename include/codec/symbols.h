/*
 * symbols.h
 *	  Compression of short strings with a table of common substrings.
 *
 * A symbol table holds up to 255 symbols, which are pieces of text of 1 to 32 bytes.  A
 * string is stored as one-byte codes, each standing for a symbol.  A byte that no
 * symbol covers is stored as SYMBOL_ESCAPE followed by the byte itself.  Unlike with a
 * general-purpose compressor, any string can be decoded alone.
 *
 * The idea is that of FSST (Boncz, Neumann and Leis, 2020), with longer symbols.
 */
#ifndef ZONED_SYMBOLS_H
#define ZONED_SYMBOLS_H

#include "codec/encodings.h"

/* Strings back to back, with BUFFER_SLACK after them. */
typedef struct Text
{
	const char *data;
	size_t size;
	const int64_t *lengths;
	uint32_t count;
} Text;

/* With sixteen buckets for each symbol, most failed lookups end at an empty bucket. */
#define SYMBOL_HASH_BITS 12
#define SYMBOL_BUCKETS (1 << SYMBOL_HASH_BITS)

/*
 * A symbol table in the form that encoding needs; symbols.c explains the hash tables.  A bucket
 * holds the first code of a chain that is linked through next[], longest symbol first, and ends
 * with SYMBOL_ESCAPE.
 */
typedef struct SymbolTable
{
	int count;
	uint8_t lengths[MAX_SYMBOLS];
	char symbols[MAX_SYMBOLS][MAX_SYMBOL_BYTES];
	uint8_t next[MAX_SYMBOLS];
	uint8_t prefix_lengths[SYMBOL_BUCKETS]; /* bytes to hash for longs, or zero */
	uint8_t longs[SYMBOL_BUCKETS];			/* symbols of eight bytes or more */
	uint8_t shorts[SYMBOL_BUCKETS];			/* of three to seven bytes, by their first three */
	uint8_t two_bytes[SYMBOL_BUCKETS];		/* of two bytes */
	uint8_t one_byte[256];
} SymbolTable;

/* Makes a table from distinct symbols. */
extern void symbols_build(SymbolTable *table, const Bytes *symbols, int count);

/*
 * Returns the code of the longest symbol that the text starts with, or SYMBOL_ESCAPE if there
 * is none.  May read up to eight bytes past the end of the text.
 */
extern int symbols_match(const SymbolTable *table, const char *text, size_t len);

/* Encodes the strings into codes, replacing its contents, and gives each one's encoded length. */
extern void symbols_encode(const SymbolTable *table, const Text *text, ByteBuffer *codes,
						   int64_t *lengths);

/* Working memory for training. */
typedef struct Trainer Trainer;

extern Trainer *trainer_create(Arena *arena);
extern void symbols_train(Trainer *trainer, const Text *text, SymbolTable *table);

#endif
