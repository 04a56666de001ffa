/*
 * survey.h
 *	  Finds the paths that are common in some documents.
 */
#ifndef ZONED_SURVEY_H
#define ZONED_SURVEY_H

#include "document/key_path.h"

/* What a survey has found of one path. */
typedef struct PathCount
{
	KeyPath path;
	uint32 scalars; /* the documents in which it has a string, a number or a Boolean */

	/* These say how its numbers are best stored, as in a StoredField. */
	bool has_numbers;
	int scale;
	bool is_trimmed;
} PathCount;

/*
 * Looks at so many of the documents, and returns a PathCount for each path, the commonest first.
 * The list has those in "wanted" for certain.  Its keys point into the arguments.
 */
extern List *survey_documents(const Vector *documents, uint32 count, List *wanted);

#endif
