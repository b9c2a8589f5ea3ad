CREATE USER shop;
CREATE DATABASE shop OWNER shop;
\connect shop
SET ROLE shop;

CREATE TABLE applied_migrations (name text PRIMARY KEY);
CREATE TABLE customers (id integer PRIMARY KEY, email text NOT NULL, joined date NOT NULL);
CREATE TABLE orders (
    id integer PRIMARY KEY,
    customer_id integer NOT NULL REFERENCES customers ON DELETE CASCADE,
    total text
);
INSERT INTO applied_migrations VALUES ('001_tables.sql');

INSERT INTO customers VALUES
    (1, 'ada@example.com', '2021-03-01'),
    (2, 'Grace@example.com', '2023-07-19'),
    (3, 'alan@example.com', '2022-01-10'),
    (4, 'grace@example.com', '2020-11-05'),
    (5, 'ADA@example.com', '2024-02-28'),
    (6, 'edsger@example.com', '2022-09-14');
INSERT INTO orders VALUES
    (101, 1, '19.99'),
    (102, 2, '$1,299.00'),
    (103, 3, '0.29'),
    (104, 4, '45'),
    (105, 5, '$8.70'),
    (106, 5, ''),
    (107, 6, '-12.50');
