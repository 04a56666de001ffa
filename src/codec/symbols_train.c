/*
 * symbols_train.c
 *	  Learns a symbol table from a sample of text.
 *
 * Training starts with an empty table and improves it in rounds.  Each round encodes
 * the sample with the current table.  The candidates for the next table are the symbols
 * and escaped bytes that were used, and the concatenations of neighbouring ones.  The
 * best candidates make the next table, and the best table of any round is kept.
 *
 * A candidate is scored by the codes that it saves, not by the text that it covers.
 * The latter would fill the table with variants of long phrases, each saving next to
 * nothing.
 */
#include <stdlib.h>

#include "codec/intern.h"
#include "codec/symbols.h"

/* Enough to see each of a few hundred symbols dozens of times. */
#define SAMPLE_BYTES (48 << 10)

/* Long values are cut into pieces of this size, and each piece is sampled separately. */
#define PIECE_BYTES 512

/* Symbols can double in length each round, so five reach the maximum.  The rest refine them. */
#define ROUNDS 12

/* A token is one step of encoding: a symbol's code, or ESCAPED plus an escaped byte. */
#define ESCAPED 256
#define TOKENS 512

typedef struct Candidate
{
	double gain;
	uint32_t id;
} Candidate;

struct Trainer
{
	ByteBuffer sample;	  /* of Bytes */
	double scale;		  /* bytes of text per byte of the sample */
	Interner *pairs;	  /* of neighbouring tokens */
	ByteBuffer pair_uses; /* by pair */
	Interner *strings;	  /* of the candidates */
	ByteBuffer candidates;
	uint32_t uses[TOKENS];
	SymbolTable table;
};

Trainer *
trainer_create(Arena *arena)
{
	Trainer *trainer = host_alloc(arena, sizeof(Trainer));

	trainer->sample = BUFFER_IN(arena);
	trainer->pairs = interner_create(arena);
	trainer->pair_uses = BUFFER_IN(arena);
	trainer->strings = interner_create(arena);
	trainer->candidates = BUFFER_IN(arena);
	return trainer;
}

/*
 * Samples about SAMPLE_BYTES of the text.  The choice is pseudo-random, since a regular stride
 * could coincide with a pattern in the data, and has a fixed seed so that files are
 * reproducible.
 */
static void
take_sample(Trainer *trainer, const Text *text)
{
	const char *next = text->data;
	uint64_t state = 0;
	size_t taken = 0;

	trainer->sample.len = 0;
	for (size_t i = 0; i < text->count; i++)
		for (size_t left = text->lengths[i]; left > 0;)
		{
			Bytes piece = {next, min_u64(left, PIECE_BYTES)};

			state = state * UINT64_C(6364136223846793005) + 1;
			if (((state >> 32) * text->size) >> 32 < SAMPLE_BYTES)
			{
				buffer_push(&trainer->sample, Bytes, piece);
				taken += piece.len;
			}
			next += piece.len;
			left -= piece.len;
		}
	trainer->scale = (double) text->size / taken;
}

static void
count_pair(Trainer *trainer, int left, int right)
{
	uint32_t id = intern_int(trainer->pairs, left * TOKENS + right);

	if (id == buffer_count(&trainer->pair_uses, uint32_t))
		buffer_push(&trainer->pair_uses, uint32_t, 0);
	((uint32_t *) trainer->pair_uses.data)[id]++;
}

/*
 * Encodes the sample, counting the uses of each token and of each pair of neighbours.  Returns
 * the estimated size of the whole text under the current table, including the table itself.
 */
static double
encode_sample(Trainer *trainer)
{
	const SymbolTable *table = &trainer->table;
	const Bytes *pieces = (const Bytes *) trainer->sample.data;
	size_t code_bytes = 0;
	size_t table_bytes = 0;

	memset(trainer->uses, 0, sizeof(trainer->uses));
	interner_reset(trainer->pairs);
	trainer->pair_uses.len = 0;

	for (size_t i = 0; i < buffer_count(&trainer->sample, Bytes); i++)
	{
		int previous = -1;

		for (size_t at = 0; at < pieces[i].len;)
		{
			int token = symbols_match(table, pieces[i].data + at, pieces[i].len - at);

			if (token == SYMBOL_ESCAPE)
				token = ESCAPED + (uint8_t) pieces[i].data[at++];
			else
				at += table->lengths[token];
			code_bytes += token >= ESCAPED ? 2 : 1;
			trainer->uses[token]++;
			if (previous >= 0)
				count_pair(trainer, previous, token);
			previous = token;
		}
	}
	for (int code = 0; code < table->count; code++)
		table_bytes += 1 + table->lengths[code];
	return code_bytes * trainer->scale + table_bytes;
}

/* Writes a token's text, and returns its length. out needs room for MAX_SYMBOL_BYTES. */
static size_t
spell_token(const SymbolTable *table, int token, char *out)
{
	if (token >= ESCAPED)
	{
		*out = token - ESCAPED;
		return 1;
	}
	memcpy(out, table->symbols[token], MAX_SYMBOL_BYTES);
	return table->lengths[token];
}

/*
 * The bytes of code that the text would take if it were not a symbol itself.  Reads past the
 * end of the text, as symbols_match() does.
 */
static int
cost_in_parts(const SymbolTable *table, const char *text, size_t len)
{
	int cost = 0;

	if (len == 1)
		return 2;
	for (size_t at = 0; at < len;)
	{
		int code = symbols_match(table, text + at, at == 0 ? len - 1 : len - at);

		cost += code == SYMBOL_ESCAPE ? 2 : 1;
		at += code == SYMBOL_ESCAPE ? 1 : table->lengths[code];
	}
	return cost;
}

/* Credits a candidate with the bytes that it saves in the sample, adding it if it is new. */
static void
propose(Trainer *trainer, const char *text, size_t len, double saved)
{
	uint32_t id = intern_bytes(trainer->strings, (Bytes){text, len});

	/* A new candidate starts with a negative gain: the bytes it would take in the stored table. */
	if (id == buffer_count(&trainer->candidates, Candidate))
		buffer_push(&trainer->candidates, Candidate, ((Candidate){-1.0 - len, id}));
	((Candidate *) trainer->candidates.data)[id].gain += saved * trainer->scale;
}

static void
propose_tokens(Trainer *trainer)
{
	char text[2 * MAX_SYMBOL_BYTES] = {0};

	for (int token = 0; token < TOKENS; token++)
	{
		size_t len;
		int saved;

		if (trainer->uses[token] == 0)
			continue;
		len = spell_token(&trainer->table, token, text);

		/* An escape wastes one byte but is scored higher, since it also slows the decoder. */
		saved = len == 1 ? 4 : cost_in_parts(&trainer->table, text, len) - 1;
		propose(trainer, text, len, (double) trainer->uses[token] * saved);
	}
}

static void
propose_joins(Trainer *trainer)
{
	const int64_t *pairs = interner_ints(trainer->pairs);
	const uint32_t *uses = (const uint32_t *) trainer->pair_uses.data;

	for (size_t i = 0; i < interner_count(trainer->pairs); i++)
	{
		char text[2 * MAX_SYMBOL_BYTES];
		size_t len;

		/* A pair seen only once or twice in the sample is probably chance. */
		if (uses[i] < 3)
			continue;
		len = spell_token(&trainer->table, pairs[i] / TOKENS, text);
		len += spell_token(&trainer->table, pairs[i] % TOKENS, text + len);
		if (len <= MAX_SYMBOL_BYTES)
			propose(trainer, text, len, uses[i]);
	}
}

static int
compare_candidates(const void *a, const void *b)
{
	const Candidate *left = a;
	const Candidate *right = b;

	if (left->gain != right->gain)
		return left->gain > right->gain ? -1 : 1;
	return (left->id > right->id) - (left->id < right->id);
}

static void
next_table(Trainer *trainer, bool join)
{
	Bytes symbols[MAX_SYMBOLS];
	Candidate *candidates;
	size_t count;
	int chosen = 0;

	interner_reset(trainer->strings);
	trainer->candidates.len = 0;
	propose_tokens(trainer);
	if (join)
		propose_joins(trainer);

	candidates = (Candidate *) trainer->candidates.data;
	count = buffer_count(&trainer->candidates, Candidate);
	qsort(candidates, count, sizeof(Candidate), compare_candidates);
	for (; chosen < min_u64(count, MAX_SYMBOLS) && candidates[chosen].gain > 0; chosen++)
		symbols[chosen] = interner_bytes(trainer->strings, candidates[chosen].id);
	symbols_build(&trainer->table, symbols, chosen);
}

void
symbols_train(Trainer *trainer, const Text *text, SymbolTable *table)
{
	double best = 0;

	assert(text->size > 0);
	take_sample(trainer, text);
	symbols_build(&trainer->table, NULL, 0);
	for (int round = 0; round <= ROUNDS; round++)
	{
		double size = encode_sample(trainer);

		host_check_interrupts();
		if (round == 0 || size < best)
		{
			best = size;
			*table = trainer->table;
		}

		/* The final table gets no new concatenations, since no later round could weed them out. */
		if (round < ROUNDS)
			next_table(trainer, round < ROUNDS - 1);
	}
}
