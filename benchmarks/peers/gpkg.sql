-- The same table as rcn.sql makes. A property has no id here, so its own values tell it from another of the deed.
create function pg_temp.property(kind text, right_sold text, share text, price float8, land_area float8) returns text
immutable
return coalesce(kind, '') || '|' || coalesce(right_sold, '') || '|' || coalesce(share, '') || '|'
       || coalesce(price::text, '') || '|' || coalesce(land_area::text, '');

analyze transakcje_budynki, transakcje_dzialki, transakcje_lokale;

create table answer as
with objects as (
    select tran_lokalny_id_iip, tran_cena_brutto, dok_data, nier_rodzaj, nier_prawo, nier_udzial, nier_cena_brutto,
           nier_pow_gruntu, st_area(geom) as parcel_m2
    from transakcje_dzialki
    union all
    select tran_lokalny_id_iip, tran_cena_brutto, dok_data, nier_rodzaj, nier_prawo, nier_udzial, nier_cena_brutto,
           nier_pow_gruntu, null
    from transakcje_budynki
    union all
    select tran_lokalny_id_iip, tran_cena_brutto, dok_data, nier_rodzaj, nier_prawo, nier_udzial, nier_cena_brutto,
           nier_pow_gruntu, null
    from transakcje_lokale
), properties as (
    select tran_lokalny_id_iip as id, tran_cena_brutto as figure, dok_data::date as sold_on, nier_cena_brutto as price,
           nier_udzial as share,
           pg_temp.property(nier_rodzaj, nier_prawo, nier_udzial, nier_cena_brutto, nier_pow_gruntu) as property,
           sum(parcel_m2) as area_m2
    from objects group by 1, 2, 3, 4, 5, 6
)
select p.id, p.figure, p.sold_on, p.price, p.share, b.bud_id_budynku, b.bud_rodzaj,
       split_part(split_part(b.bud_adres, 'MSC:', 2), ';', 1) as town,
       split_part(split_part(b.bud_adres, 'UL:', 2), ';', 1) as street, p.area_m2, b.geom
from properties as p
left join transakcje_budynki as b
    on b.tran_lokalny_id_iip = p.id
   and pg_temp.property(b.nier_rodzaj, b.nier_prawo, b.nier_udzial, b.nier_cena_brutto, b.nier_pow_gruntu) = p.property;
create index on answer using gist (geom);
