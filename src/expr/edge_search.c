/*
 * edge_search.c
 *	  Finds where a function that keeps order reaches each of some keys.
 *
 * A binary search over 64 bits calls the function some 120 times for a key, which adds up for a
 * long IN list.  But most of these functions are straight lines or even staircases.  So we guess
 * each key's edges from those of the keys before it, and search outward from the guess.  A right
 * guess takes two calls, and a wrong one twice as many as no guess.
 */
#include "postgres.h"

#include "compat.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "utils/fmgrprotos.h"

#include "expr/edge_search.h"
#include "types/value.h"

/* Below "low" the results are too small, and from "past" on they are large enough. */
typedef struct Bracket
{
	EdgeSearch *search;
	Datum key;
	int sign; /* that the comparison with the key must reach */
	int128 low;
	int128 past;
} Bracket;

double
approximate_value(Oid type, Datum value)
{
	switch (type)
	{
		case NUMERICOID:
			return strtod(DatumGetCString(DirectFunctionCall1(numeric_out, value)), NULL);
		case FLOAT4OID:
		case FLOAT8OID:
			return key_to_float(datum_to_int(type, value));
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case DATEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return (double) datum_to_int(type, value);
		default:
			return NAN;
	}
}

/* Tries one value within the bracket.  Returns whether the edge is at or below it. */
static bool
narrow(Bracket *bracket, int128 value)
{
	bool is_reached =
		bracket->search->compare(bracket->search, (int64) value, bracket->key) >= bracket->sign;

	if (is_reached)
		bracket->past = value;
	else
		bracket->low = value + 1;
	return is_reached;
}

/* Steps of doubling length lead away from the guess, until one has passed the edge. */
static void
narrow_around(Bracket *bracket, int128 guess)
{
	bool goes_down;

	if (guess < bracket->low || guess >= bracket->past)
		return;
	goes_down = narrow(bracket, guess);
	for (int128 step = 1; step < bracket->past - bracket->low; step *= 2)
		if (narrow(bracket, goes_down ? bracket->past - step : bracket->low + step - 1) !=
			goes_down)
			return;
}

static int128
find_edge(Bracket bracket, const int128 *guess)
{
	if (guess != NULL)
		narrow_around(&bracket, *guess);
	while (bracket.low < bracket.past)
		(void) narrow(&bracket, bracket.low + (bracket.past - bracket.low) / 2);
	return bracket.low;
}

Edges
search_edges(EdgeSearch *search, Interval64 values, Datum key)
{
	Bracket bracket = {search, key, 0, values.low, (int128) values.high + 1};
	double place = approximate_value(search->key_type, key);
	double step = place - search->latest_key;
	bool can_guess = search->slope != 0 && fabs(step * search->slope) < (double) PG_INT64_MAX;
	int128 guess = can_guess ? search->latest.first + (int64) rint(step * search->slope) : 0;
	Edges edges;

	edges.first = find_edge(bracket, can_guess ? &guess : NULL);
	bracket.sign = 1;
	bracket.low = edges.first;
	guess = edges.first + (search->latest.past - search->latest.first);
	edges.past = find_edge(bracket, search->has_latest ? &guess : NULL);

	if (search->has_latest && step != 0 && isfinite(step))
		search->slope = (double) (edges.first - search->latest.first) / step;
	search->has_latest = true;
	search->latest_key = place;
	search->latest = edges;
	return edges;
}
