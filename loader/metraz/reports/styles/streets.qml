<qgis version="3.22" styleCategories="Symbology|Labeling" labelsEnabled="1">
  <renderer-v2 type="singleSymbol">
    <symbols>
      <symbol name="0" type="line">
        <layer class="SimpleLine">
          <Option type="Map">
            <Option name="line_color" type="QString" value="233,223,196,255"/>
            <Option name="line_width" type="QString" value="1.6"/>
          </Option>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
  <labeling type="simple">
    <settings>
      <text-style fieldName="name" fontSize="8" textColor="91,102,115,255"/>
      <placement placement="3" placementFlags="1"/>
    </settings>
  </labeling>
</qgis>
