/*
 * tsquery_text.h
 *	  A text for tsquery that reads back as the same tree.
 */
#ifndef ZONED_TSQUERY_TEXT_H
#define ZONED_TSQUERY_TEXT_H

extern char *tsquery_to_text(Datum datum);
extern Datum tsquery_from_text(char *text);

#endif
