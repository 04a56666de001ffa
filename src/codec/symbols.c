/*
 * symbols.c
 *	  Turns text into symbol codes, taking the longest matching symbol at each step.
 *
 * Finding that symbol is most of the work, so there is a hash table for each class of
 * length: one byte, two bytes, three to seven, and eight or more.  They are tried from
 * the longest class down.
 *
 * Long symbols often share their first eight bytes, as paths and URLs do, and hashing
 * only those would put them all in one chain.  So the first eight bytes are used to
 * look up how long a prefix to hash: the length of the shortest long symbol that starts
 * that way, up to MAX_PREFIX_BYTES.
 */
#include "codec/symbols.h"

/* A prefix is hashed as its first and last eight bytes, which may overlap. */
#define MIN_PREFIX_BYTES 8
#define MAX_PREFIX_BYTES 16

static inline uint32_t
bucket_of(uint64_t word)
{
	return (word * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - SYMBOL_HASH_BITS);
}

static inline uint32_t
prefix_bucket(const char *text, int prefix_len)
{
	return bucket_of(load_u64(text) ^ __builtin_bswap64(load_u64(text + prefix_len - 8)) >> 1);
}

static uint8_t *
chain_for(SymbolTable *table, int code)
{
	const char *symbol = table->symbols[code];
	uint64_t word = load_u64(symbol);

	if (table->lengths[code] >= MIN_PREFIX_BYTES)
		return &table->longs[prefix_bucket(symbol, table->prefix_lengths[bucket_of(word)])];
	if (table->lengths[code] >= 3)
		return &table->shorts[bucket_of(word & 0xffffff)];
	if (table->lengths[code] == 2)
		return &table->two_bytes[bucket_of(word)];
	return &table->one_byte[word];
}

void
symbols_build(SymbolTable *table, const Bytes *symbols, int count)
{
	assert(count >= 0 && count <= MAX_SYMBOLS);
	memset(table, SYMBOL_ESCAPE, sizeof(*table));
	memset(table->symbols, 0, sizeof(table->symbols));
	memset(table->prefix_lengths, 0, sizeof(table->prefix_lengths));
	table->count = count;

	for (int code = 0; code < count; code++)
	{
		int len = symbols[code].len;
		uint8_t *prefix_len;

		assert(len >= 1 && len <= MAX_SYMBOL_BYTES);
		table->lengths[code] = len;
		memcpy(table->symbols[code], symbols[code].data, len);
		prefix_len = &table->prefix_lengths[bucket_of(load_u64(table->symbols[code]))];
		if (len >= MIN_PREFIX_BYTES)
			*prefix_len = min_u64(len, *prefix_len > 0 ? *prefix_len : MAX_PREFIX_BYTES);
	}
	for (int code = 0; code < count; code++)
	{
		uint8_t *link = chain_for(table, code);

		while (*link != SYMBOL_ESCAPE && table->lengths[*link] >= table->lengths[code])
			link = &table->next[*link];
		table->next[code] = *link;
		*link = code;
	}
}

/* Compares 8 to 32 bytes without a branch, as four words that overlap where necessary. */
static inline bool
same_long(const char *symbol, const char *text, size_t len)
{
	size_t last = len - 8;
	size_t second = min_u64(8, last);
	size_t third = min_u64(16, last);

	return ((load_u64(symbol) ^ load_u64(text)) |
			(load_u64(symbol + second) ^ load_u64(text + second)) |
			(load_u64(symbol + third) ^ load_u64(text + third)) |
			(load_u64(symbol + last) ^ load_u64(text + last))) == 0;
}

static inline int
match_short(const SymbolTable *table, int code, uint64_t word, size_t len)
{
	for (; code != SYMBOL_ESCAPE; code = table->next[code])
		if ((load_u64(table->symbols[code]) ^ word) << (64 - 8 * table->lengths[code]) == 0 &&
			table->lengths[code] <= len)
			break;
	return code;
}

static inline __attribute__((always_inline)) int
longest_match(const SymbolTable *table, const char *text, size_t len)
{
	/* Mask off the bytes past the end, or the same input could produce different files. */
	uint64_t word = load_u64(text) & (UINT64_MAX >> (64 - 8 * min_u64(len, 8)));
	int prefix_len = len >= MIN_PREFIX_BYTES ? table->prefix_lengths[bucket_of(word)] : 0;
	int code = prefix_len > 0 && (size_t) prefix_len <= len
				   ? table->longs[prefix_bucket(text, prefix_len)]
				   : SYMBOL_ESCAPE;

	for (; code != SYMBOL_ESCAPE; code = table->next[code])
		if (table->lengths[code] <= len &&
			same_long(table->symbols[code], text, table->lengths[code]))
			return code;

	code = match_short(table, table->shorts[bucket_of(word & 0xffffff)], word, len);
	if (code == SYMBOL_ESCAPE)
		code = match_short(table, table->two_bytes[bucket_of(word & 0xffff)], word, len);
	return code != SYMBOL_ESCAPE ? code : table->one_byte[word & 0xff];
}

int
symbols_match(const SymbolTable *table, const char *text, size_t len)
{
	return longest_match(table, text, len);
}

void
symbols_encode(const SymbolTable *table, const Text *text, ByteBuffer *codes, int64_t *lengths)
{
	char *out = buffer_scratch(codes, 2 * text->size);
	const char *next = text->data;

	for (size_t i = 0; i < text->count; i++)
	{
		const char *end = next + text->lengths[i];
		const char *start = out;

		if (i % 1024 == 0)
			host_check_interrupts();
		while (next < end)
		{
			int code = longest_match(table, next, end - next);

			*out++ = code;
			if (code == SYMBOL_ESCAPE)
				*out++ = *next++;
			else
				next += table->lengths[code];
		}
		lengths[i] = out - start;
	}
	codes->len = out - codes->data;
}
