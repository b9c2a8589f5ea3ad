CREATE TABLE customers (id integer PRIMARY KEY, email text NOT NULL, joined date NOT NULL);
CREATE TABLE orders (
    id integer PRIMARY KEY,
    customer_id integer NOT NULL REFERENCES customers ON DELETE CASCADE,
    total text
);
