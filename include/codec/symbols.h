/*
 * symbols.h
 *	  Symbol tables: up to 255 common pieces of text, each stored as one byte.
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

/* Sixteen buckets a symbol, so that most searches that fail meet an empty one. */
#define SYMBOL_HASH_BITS 12
#define SYMBOL_BUCKETS (1 << SYMBOL_HASH_BITS)

/* Buckets are chains of codes, longest symbol first, that end with SYMBOL_ESCAPE. */
typedef struct SymbolTable
{
	int count;
	uint8_t lengths[MAX_SYMBOLS];
	char symbols[MAX_SYMBOLS][MAX_SYMBOL_BYTES];
	uint8_t next[MAX_SYMBOLS];
	uint8_t
		prefix_lengths[SYMBOL_BUCKETS]; /* by eight bytes: how many to hash for longs, or zero */
	uint8_t longs[SYMBOL_BUCKETS];		/* symbols of eight bytes or more */
	uint8_t shorts[SYMBOL_BUCKETS];		/* of three to seven, by the first three */
	uint8_t two_bytes[SYMBOL_BUCKETS];	/* of two */
	uint8_t one_byte[256];
} SymbolTable;

/* Makes a table from distinct symbols. */
extern void symbols_build(SymbolTable *table, const Bytes *symbols, int count);

/* The code of the longest symbol that starts the text, or SYMBOL_ESCAPE.  Needs slack. */
extern int symbols_match(const SymbolTable *table, const char *text, size_t len);

/* Replaces the contents of codes, and gives the number of bytes there for each string. */
extern void symbols_encode(const SymbolTable *table, const Text *text, ByteBuffer *codes,
						   int64_t *lengths);

/* Working memory for training. */
typedef struct Trainer Trainer;

extern Trainer *trainer_create(Arena *arena);
extern void symbols_train(Trainer *trainer, const Text *text, SymbolTable *table);

#endif
