-- An application's table of orders, with one order every three seconds until the new year of 2026.
CREATE TABLE orders (
    id bigserial, token uuid NOT NULL, placed timestamptz NOT NULL, customer int NOT NULL,
    status text NOT NULL, amount numeric(12,2) NOT NULL, note text);

INSERT INTO orders (token, placed, customer, status, amount, note)
SELECT public.trace(n), timestamptz '2026-01-01 00:00+00' - (:rows - n) * interval '3 seconds',
       public.draw(n, 1) % (:rows / 20), (ARRAY['paid', 'shipped', 'shipped', 'returned'])[1 + public.draw(n, 2) % 4],
       public.draw(n, 3) % 50000 * 0.01, 'leave at door ' || public.draw(n, 4) % 1000
FROM generate_series(1, :rows) n;

ALTER TABLE orders ADD PRIMARY KEY (id), ADD UNIQUE (token);
CREATE INDEX ON orders (customer);
