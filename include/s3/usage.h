/*
 * usage.h
 *	  What a session has asked of buckets.
 */
#ifndef ZONED_USAGE_H
#define ZONED_USAGE_H

/* The counts only rise, and EXPLAIN takes their differences. */
typedef struct BucketUsage
{
	uint64 requests;
	uint64 bytes_fetched;
	uint64 cache_hits;
} BucketUsage;

extern BucketUsage bucket_usage;

#endif
