-- Queries over US domestic flights of January to June 2001; valid in PostgreSQL and DuckDB.
-- A name that ends in "_serial" runs on one core.

-- flights/by_origin
SELECT origin, count(*), avg(delay), max(delay) FROM flights GROUP BY origin;
-- flights/by_route
SELECT origin, destination, count(*), sum(distance) FROM flights
GROUP BY origin, destination ORDER BY 3 DESC, 1, 2 LIMIT 10;
-- flights/by_day
SELECT departed::date, count(*), count(*) FILTER (WHERE delay > 15) FROM flights GROUP BY 1;
-- flights/by_distance
SELECT distance, count(*), min(delay), max(delay) FROM flights GROUP BY distance;
-- flights/late_by_month
SELECT date_trunc('month', departed), destination, avg(delay) FROM flights
WHERE delay > 60 GROUP BY 1, 2;

-- filter/late_serial
SELECT count(*) FROM flights WHERE delay > 120 AND distance < 500;
-- filter/airport_week
SELECT * FROM flights WHERE origin = 'SFO' AND departed >= '2001-03-05' AND departed < '2001-03-12';
