/*
 * jsonb_check.h
 *	  Is this a jsonb value that PostgreSQL can walk safely?
 */
#ifndef ZONED_JSONB_CHECK_H
#define ZONED_JSONB_CHECK_H

#include "codec/vector.h"

/* Takes the value without its varlena header, at any alignment. */
extern bool jsonb_is_valid(Bytes jsonb);

#endif
