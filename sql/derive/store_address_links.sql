-- Replaces the links of the addresses that were matched again. An id of -1 stands for none.

analyze matched_addresses;

delete from metraz.derived_address_links where address_id in (select address_id from matched_addresses);

insert into metraz.derived_address_links (address_id, building_id, parcel_id, probability, is_clear)
select address_id, nullif(building_id, -1), nullif(parcel_id, -1), probability, is_clear from matched_addresses;
